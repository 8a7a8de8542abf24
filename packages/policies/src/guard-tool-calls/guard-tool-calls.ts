import { type AnyTurnPolicy, forAnyTurn, relay, type Turn } from "@turnpike/core";
import { Observable } from "rxjs";
import { GuardedTurn } from "./guarded-turn.js";
import type { ToolCallCheck } from "./verdict.js";

export type { ToolCall } from "./tool-call.js";
export type { ToolCallCheck, Verdict } from "./verdict.js";

export interface GuardOptions {
  /** For one check. Default: 60 s. The client hears nothing meanwhile, so stay below its idle limit. */
  readonly timeoutMs?: number;
  /** Of the events that one turn may hold back. Default: 64 MiB. */
  readonly maxHeldBytes?: number;
}

/**
 * Shows the client no tool call that `check` has not allowed.
 *
 * A call's events are held until the call is whole, and the upstream is paused while the check runs. Calls in a
 * response's `output`, a stored response, a compaction or a list of input items are checked too, and so is any kind of
 * item that is not known. Tools that the upstream runs itself, such as web search, are not.
 *
 * A refusal ends the turn with status 400 and the code `invalid_prompt`, which no client retries; its tokens still
 * count. A check that throws or takes too long refuses. Calls that were allowed earlier in the turn have gone out.
 * Place it first among your policies, so that it sees what the client will.
 *
 * @example guardToolCalls((call) => call.name !== "drop_table" || { refuse: "Tables are not dropped from here." })
 */
export function guardToolCalls<T extends Turn = Turn>(
  check: ToolCallCheck,
  options: GuardOptions = {},
): AnyTurnPolicy<T> {
  const { timeoutMs = 60_000, maxHeldBytes = 64 * 2 ** 20 } = options;
  const guard = { check, timeoutMs, maxHeldBytes };
  return forAnyTurn((next) => (turn) => {
    if (turn.call.kind === "models") return next(turn);
    return new Observable((subscriber) => {
      const guarded = new GuardedTurn(guard, turn, subscriber);
      relay(next, turn, subscriber, {
        next: (event) => guarded.next(event),
        error: (failure) => guarded.error(failure),
        complete: () => guarded.complete(),
      });
    });
  });
}
