import { defer, mergeMap } from "rxjs";
import type { Policy } from "turnpike";

declare function instructionsFor(clientId: string): Promise<string>;

export const houseRules: Policy = (next) => (turn) => {
  if (turn.call.kind !== "create") return next(turn);
  return defer(() => instructionsFor(turn.client.id)).pipe(
    mergeMap((instructions) => next({ ...turn, request: turn.request.with({ instructions }) })),
  );
};
