import { memoryMap, type Tokens, type Turn } from "@turnpike/core";
import { estimateTokens, reportedTokens } from "../usage/count-tokens.js";

/** For a client of which nothing is known yet. */
const FIRST_OUTPUT_GUESS = 4096;
/** So that a run of short answers does not let a burst of long ones through. */
const MIN_OUTPUT_GUESS = 1024;
/** A guess rises at once to a larger turn, and shrinks by this factor with each smaller one. */
const DECAY = 0.9;
const MAX_CLIENTS = 10_000;

interface Sizes {
  /** Input that the request does not show, such as the history behind `previous_response_id`. */
  readonly unseenInput: number;
  readonly output: number;
}

/** Guesses what a turn will use, from its request and from its client's recent turns. */
export class TurnSizes {
  readonly #byClient = memoryMap<Sizes>({ maxEntries: MAX_CLIENTS });

  /** `visibleInput` is the estimate from the request's size alone. */
  guess({ client, call, request }: Turn, visibleInput: number): Tokens {
    const known = this.#byClient.get(client.id);
    const asked = request.get<unknown>("max_output_tokens");
    const most = typeof asked === "number" && asked > 0 ? asked : undefined;
    const likely = known ? Math.min(known.output, most ?? Number.POSITIVE_INFINITY) : (most ?? FIRST_OUTPUT_GUESS);
    const [unseen, output] = call.kind === "embeddings" ? [0, 0] : [known?.unseenInput ?? 0, likely];
    const input = Math.ceil(visibleInput + unseen);
    return { input, cached: 0, output: Math.ceil(output), reasoning: 0, total: input + Math.ceil(output) };
  }

  learn({ client, call, record }: Turn, visibleInput: number): void {
    const used = call.kind !== "embeddings" && record.ending && reportedTokens(record.ending);
    if (!used) return;
    const known = this.#byClient.get(client.id);
    this.#byClient.set(client.id, {
      unseenInput: Math.max(used.input - visibleInput, (known?.unseenInput ?? 0) * DECAY),
      output: Math.max(used.output, (known?.output ?? FIRST_OUTPUT_GUESS) * DECAY, MIN_OUTPUT_GUESS),
    });
  }
}

export function visibleInputOf({ request }: Turn): number {
  return estimateTokens(request, 0, 0).input;
}
