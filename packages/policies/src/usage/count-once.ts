import type { Billing, Owner, OwnerStore, Tokens } from "@turnpike/core";
import { NO_TOKENS } from "./count-tokens.js";

/** What a turn has seen of a background response. */
export interface Seen {
  /** Not set until the response is known to be stored. */
  id?: string;
  /** Whether that includes the final usage. */
  isFinished: boolean;
  /** The events before the one at which its stream began. */
  skippedEvents?: number;
}

/** Bills a turn that shows a background response, which others on any replica may show too. Keep `seen` up to date. */
export function countOnce(owners: OwnerStore, clientId: string, model: string, seen: Readonly<Seen>): Billing {
  const claim = async (known: Tokens, isEstimate: boolean): Promise<Tokens> => {
    if (seen.id === undefined) return known;
    const tokens = isEstimate ? withSkipped(known, seen) : known;
    let due = tokens;
    await owners.update(seen.id, (owner) => {
      // Once the id is someone else's, no later turn can count this response.
      const isOwn = owner?.clientId === clientId;
      due = isOwn ? uncounted(tokens, owner) : tokens;
      if (!isOwn || owner.unbilledModel === undefined) return undefined;
      const { accountId, countedInput = 0, countedOutput = 0 } = owner;
      if (!isEstimate && seen.isFinished) return { clientId, accountId };
      return { ...owner, countedInput: countedInput + due.input, countedOutput: countedOutput + due.output };
    });
    return due;
  };
  return { model, claim };
}

/** So that reading a response in many short streams is no way round a budget. An event is about a token. */
function withSkipped(tokens: Tokens, { skippedEvents = 0 }: Seen): Tokens {
  return { ...tokens, output: tokens.output + skippedEvents, total: tokens.total + skippedEvents };
}

function uncounted(tokens: Tokens, { unbilledModel, countedInput = 0, countedOutput = 0 }: Owner): Tokens {
  if (unbilledModel === undefined) return NO_TOKENS;
  const input = Math.max(0, tokens.input - countedInput);
  const output = Math.max(0, tokens.output - countedOutput);
  const cached = Math.min(input, tokens.cached);
  return {
    input,
    output,
    cached,
    ...(tokens.cacheWrite && { cacheWrite: Math.min(input - cached, tokens.cacheWrite) }),
    reasoning: Math.min(output, tokens.reasoning),
    // An estimate of input that was too high is taken off the total, so that budgets in tokens come out exact.
    total: Math.max(0, tokens.total - countedInput - countedOutput),
  };
}
