// A policy that turns a name such as "fast" into a model and the accounts that are to serve it.
import type { Policy } from "turnpike";

export interface ModelRoute {
  readonly model: string;
  readonly accounts: readonly string[];
}

/** A model without a route goes to the whole pool as it is. */
export function routeByModel(routes: ReadonlyMap<string, ModelRoute>): Policy {
  return (next) => (turn) => {
    const route = routes.get(turn.request.model);
    if (!route) return next(turn);
    // A route narrows the accounts that the client may use, and never widens them.
    const accounts = route.accounts.filter((id) => turn.client.accounts?.includes(id) ?? true);
    return next({ ...turn, request: turn.request.with({ model: route.model }), client: { ...turn.client, accounts } });
  };
}
