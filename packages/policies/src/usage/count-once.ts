import type { Owner, OwnerStore, Tokens, Turn, TurnRecord } from "@turnpike/core";
import { NO_TOKENS } from "./count-tokens.js";

/** Takes all the tokens that a turn knows a response to have, and gives those that no other turn has counted. */
export type Claim = (tokens: Tokens, isEstimate: boolean) => Promise<Tokens>;

/** What a turn has seen of a background response. */
export interface Seen {
  /** Whether that includes the final usage. */
  isFinished: boolean;
  /** The events before the one at which its stream began. */
  skippedEvents?: number;
}

const claims = new WeakMap<TurnRecord, Claim>();

/** Only a turn that shows a background response has one. */
export function claimOf({ record }: Turn): Claim | undefined {
  return claims.get(record);
}

/** Says that this turn shows a background response, which others on any replica may show too. Keep `seen` up to date. */
export function countOnce(turn: Turn, owners: OwnerStore, id: string, seen: Readonly<Seen>): void {
  claims.set(turn.record, async (known, isEstimate) => {
    const tokens = isEstimate ? withSkipped(known, seen) : known;
    let due = tokens;
    await owners.update(id, (owner) => {
      // Once the id is someone else's, no later turn can count this response.
      const isOwn = owner?.clientId === turn.client.id;
      due = isOwn ? uncounted(tokens, owner) : tokens;
      if (!isOwn || owner.unbilledModel === undefined) return undefined;
      const { clientId, accountId, countedInput = 0, countedOutput = 0 } = owner;
      if (!isEstimate && seen.isFinished) return { clientId, accountId };
      return { ...owner, countedInput: countedInput + due.input, countedOutput: countedOutput + due.output };
    });
    return due;
  });
}

/** So that reading a response in many short streams is no way round a budget. An event is about a token. */
function withSkipped(tokens: Tokens, { skippedEvents = 0 }: Seen): Tokens {
  return { ...tokens, output: tokens.output + skippedEvents, total: tokens.total + skippedEvents };
}

function uncounted(tokens: Tokens, { unbilledModel, countedInput = 0, countedOutput = 0 }: Owner): Tokens {
  if (unbilledModel === undefined) return NO_TOKENS;
  const input = Math.max(0, tokens.input - countedInput);
  const output = Math.max(0, tokens.output - countedOutput);
  return {
    input,
    output,
    cached: Math.min(input, tokens.cached),
    reasoning: Math.min(output, tokens.reasoning),
    total: Math.max(0, tokens.total - (tokens.input - input) - (tokens.output - output)),
  };
}
