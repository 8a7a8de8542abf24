import type { FailureSummary, TurnSummary } from "@turnpike/core";

const MAX_CODES = 100;
const PLAIN_NAME = /^[\w.-]{1,64}$/;

/** The failure of a turn that the pipeline refused before it asked any upstream. */
export function refusalOf({ failure, attempts }: TurnSummary): FailureSummary | undefined {
  return failure?.phase === "admission" && failure.reason === "refused" && attempts.length === 0 ? failure : undefined;
}

/** Sorts refusals by their code. A policy can make up any code, so beyond a bound they all count as `other`. */
export class RefusalCodes {
  readonly #known = new Set<string>();

  of({ code = "" }: FailureSummary): string {
    if (this.#known.size < MAX_CODES && PLAIN_NAME.test(code)) this.#known.add(code);
    return this.#known.has(code) ? code : "other";
  }
}
