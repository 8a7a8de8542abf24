import { asFailure, type Dialect, type TurnFailure } from "@turnpike/core";
import { pathOf } from "../routes.js";
import type { HttpRequest } from "./messages.js";
import { responsesDialect } from "./responses-dialect.js";

export interface ChosenDialect {
  readonly dialect: Dialect;
  /** The request's URL as the Responses API would have it. */
  readonly url: string | undefined;
  /** What a dialect's `route` threw. */
  readonly failure?: TurnFailure;
}

/** The first of `dialects` that claims the request, or else Responses. */
export function chooseDialect(dialects: readonly Dialect[], { url, headers }: HttpRequest): ChosenDialect {
  const path = pathOf(url);
  try {
    for (const dialect of dialects) {
      const routed = dialect.route(path, headers);
      if (routed !== undefined) return { dialect, url: routed };
    }
  } catch (error) {
    return { dialect: responsesDialect, url, failure: asFailure(error) };
  }
  return { dialect: responsesDialect, url };
}
