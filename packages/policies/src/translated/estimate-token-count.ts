import { type Policy, RESPONSES, TurnEvent } from "@turnpike/core";
import { of } from "rxjs";
import { onFailure } from "../or-else.js";
import { estimateTokens } from "../usage/count-tokens.js";

/**
 * Answers another dialect's count of tokens from the request's size when no account can count it, as on a pool of
 * ChatGPT logins. Such a client counts to see how full its context is, so a guess serves it better than an error.
 */
export function estimateTokenCount(): Policy {
  return (next) => (turn) => {
    if (turn.call.kind !== "input_tokens" || turn.dialect === RESPONSES) return next(turn);
    return onFailure(next, turn, ({ blame, code }) => {
      if (blame === "gateway" || (blame === "client" && code !== "model_not_found")) return undefined;
      const count = { input_tokens: estimateTokens(turn.request, 0, 0).input };
      return of(TurnEvent.ofReply(Buffer.from(JSON.stringify(count))));
    });
  };
}
