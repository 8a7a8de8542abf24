// Sends a copy of each turn to a second model, to compare the two. The copy is a fork: it has its own failover and its own
// usage row, and whatever becomes of it, the client's turn is untouched.
import { defer, last } from "rxjs";
import { forkTurn, type Policy, type TurnEvent } from "turnpike";

export function mirror(model: string, onAnswer: (turnId: string, ending: TurnEvent) => void): Policy {
  return (next) => (turn) =>
    defer(() => {
      const { call, request } = turn;
      // Hosted tools would run twice, and a `conversation` would get the turn twice.
      const isHarmless = !request.has("tools") && !request.get("conversation") && !request.isBackground;
      if (call.kind === "create" && isHarmless && !request.isPrewarm) {
        // It is subscribed to apart from the turn, so that it runs to its end after the client has its answer.
        next({ ...forkTurn(turn), request: request.with({ model, store: false }) })
          .pipe(last())
          .subscribe({ next: (ending) => onAnswer(turn.id, ending), error: () => {} });
      }
      return next(turn);
    });
}
