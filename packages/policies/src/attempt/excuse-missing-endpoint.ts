import { type Policy, relay, type Turn, type TurnFailure } from "@turnpike/core";
import { Observable } from "rxjs";

const NO_SUCH_ENDPOINT: ReadonlySet<number | undefined> = new Set([404, 405, 501]);

/**
 * An upstream can serve turns and yet not list models, compact or count tokens. It is then passed over like one that
 * lacks the model, where a server error would be tried again and would cool an account that works.
 */
export function excuseMissingEndpoint<T extends Turn = Turn>(): Policy<T> {
  return (next) => (turn) => {
    const { kind, responseId, method, path } = turn.call;
    if (kind === "create" || responseId !== undefined) return next(turn);
    const excuse = (failure: TurnFailure): TurnFailure => {
      if (failure.reason !== "server_error" || !NO_SUCH_ENDPOINT.has(failure.status)) return failure;
      const message = `The upstream has no ${method} ${path.split("?")[0]} (status ${failure.status}).`;
      return failure.with({ blame: "account", reason: "model_unsupported", message });
    };
    return new Observable((subscriber) =>
      relay(next, turn, subscriber, { error: (failure) => subscriber.error(excuse(failure)) }),
    );
  };
}
