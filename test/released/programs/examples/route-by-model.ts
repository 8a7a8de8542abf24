// A policy that turns a name such as "fast" into a model and the accounts that are to serve it.
import { narrowAccounts, type Policy } from "turnpike";

export interface ModelRoute {
  readonly model: string;
  readonly accounts: readonly string[];
}

/** A model without a route goes to the whole pool as it is. */
export function routeByModel(routes: ReadonlyMap<string, ModelRoute>): Policy {
  return (next) => (turn) => {
    const route = routes.get(turn.request.model);
    if (!route) return next(turn);
    return next({ ...narrowAccounts(turn, route.accounts), request: turn.request.with({ model: route.model }) });
  };
}
