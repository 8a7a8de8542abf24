import {
  compose,
  guardResend,
  type Handler,
  type RoutedTurn,
  type Turn,
  type TurnObserver,
  withParts,
} from "@turnpike/core";
import {
  admit,
  adoptLocalAnswers,
  answerPrewarmLocally,
  attempt,
  chargeBudgets,
  deadline,
  deleteUnstoredResponses,
  estimateTokenCount,
  excuseMissingEndpoint,
  expandHistory,
  fallBackToModel,
  fallBackToSse,
  listModels,
  negotiateDeflate,
  observe,
  ownStoredResponses,
  recoverFirstFrame,
  repair,
  replaceStaleSocket,
  requirePrice,
  restoreOutput,
  routeByNeeds,
  scopeTurnState,
  selectAccount,
} from "@turnpike/policies";
import { budgetOptions, type PipelineParts, type Transport } from "./pipeline-parts.js";

/** The one chain that serves every client and upstream pair. */
export function defaultPipeline(parts: PipelineParts): Handler {
  const { state, accounts, timeouts, limits, prices, listPrices, currentClient } = parts;
  const { models = [], policies = [], accountPolicies = [] } = parts;
  const { pool, history, stores, logger } = state;

  const withHistory = expandHistory({ history, owners: stores.owners, maxInputBytes: limits.maxMessageBytes });
  const onceATurn = compose<Turn>(
    observe({ observers: allObservers(parts), prices, listPrices, logger }),
    admit({ ...budgetOptions(parts), currentClient, models, queueMs: Math.min(timeouts.queueMs, timeouts.turnMs) }),
    deadline({ turnMs: timeouts.turnMs, maxSends: limits.maxSends }),
    ...policies.flatMap((policy) => [guardResend, adoptLocalAnswers(withHistory), policy, guardResend]),
    fallBackToModel(models),
    requirePrice(parts),
    estimateTokenCount(),
    restoreOutput(state.outputs),
    listModels(accounts, models),
    deleteUnstoredResponses(history),
    ownStoredResponses(stores.owners),
    withHistory,
    routeByNeeds({ accounts, locations: state.dataLocations }),
    recoverFirstFrame({ budget: state.retryBudget }),
  );
  const onEachAccount = compose(
    selectAccount(pool, timeouts),
    compose<RoutedTurn>(...accountPolicies.flatMap((policy) => [adoptLocalAnswers(), policy, guardResend])),
    scopeTurnState(state.turnStates),
    repair(),
  );
  // A host may retry the whole chain, and must neither spin on a refused client nor count a turn's output twice.
  const handler = guardResend(onceATurn(onEachAccount(upstreamLegs(parts))));
  state.configure(parts);
  return handler;
}

function upstreamLegs({ state: { pool, routes }, transports, timeouts, sseLatchMs }: PipelineParts): Transport {
  const overSocket = compose<RoutedTurn>(
    replaceStaleSocket(),
    negotiateDeflate({ routes }),
    attempt({ pool, timeouts, passedOn: true }),
  );
  const overHttp = compose<RoutedTurn>(
    answerPrewarmLocally(),
    replaceStaleSocket(),
    attempt({ pool, timeouts }),
    excuseMissingEndpoint(),
  );

  const { websocket, sse, ...others } = transports;
  const http = overHttp(sse);
  const builtIn = fallBackToSse(overSocket(websocket), http, { routes, latchMs: sseLatchMs });
  const added = new Map(Object.entries(others).map(([name, transport]) => [name, overHttp(transport)]));
  return withParts((turn) => (added.get(turn.account.transport) ?? builtIn)(turn), http);
}

export function allObservers({ state: { stores }, observers = [], listPrices }: PipelineParts): TurnObserver[] {
  return [
    chargeBudgets(stores.counters, { listPrices }),
    // Clients ask for these two again and again, and neither is use of a model.
    { ended: (summary) => summary.call !== "models" && summary.call !== "usage" && stores.usage.add(summary) },
    ...observers,
  ];
}
