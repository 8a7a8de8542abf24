import { randomBytes } from "node:crypto";
import { type AnyTurnPolicy, forAnyTurn, type Turn, TurnEvent } from "@turnpike/core";
import { defer, of } from "rxjs";

const NO_USAGE = { input_tokens: 0, output_tokens: 0, total_tokens: 0 };

/**
 * Answers `generate: false` itself, since HTTP has no prewarm and a POST would run the model.
 * It needs `expandHistory` outside it: a prewarm can hold the system prompt, which the client does not send again.
 */
export function answerPrewarmLocally<T extends Turn = Turn>(): AnyTurnPolicy<T> {
  return forAnyTurn((next) => (turn) => {
    if (turn.call.kind !== "create" || !turn.request.isPrewarm) return next(turn);
    return defer(() => {
      const response = {
        id: `resp_local_${randomBytes(18).toString("hex")}`,
        object: "response",
        created_at: Math.floor(Date.now() / 1000),
        model: turn.request.model,
        output: [],
      };
      return of(
        TurnEvent.of({
          type: "response.created",
          sequence_number: 0,
          response: { ...response, status: "in_progress" },
        }),
        TurnEvent.of({
          type: "response.completed",
          sequence_number: 1,
          response: { ...response, status: "completed", usage: NO_USAGE },
        }).withFacts({ answeredLocally: true }),
      );
    });
  });
}
