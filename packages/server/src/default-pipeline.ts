import {
  type Account,
  type Client,
  compose,
  type Handler,
  type Limits,
  type Policy,
  type RoutedTurn,
  type Timeouts,
  type Turn,
  type TurnObserver,
} from "@turnpike/core";
import {
  admit,
  answerPrewarmLocally,
  chargeBudgets,
  completedGate,
  deadline,
  emulateControls,
  excuseSuspension,
  expandHistory,
  failOnSilence,
  fallBackToSse,
  listModels,
  negotiateDeflate,
  noReplayAfterOutput,
  observe,
  ownStoredResponses,
  type Prices,
  readQuota,
  recoverFirstFrame,
  repair,
  replaceStaleSocket,
  type SelectionStrategy,
  scopeTurnState,
  selectAccount,
  type Team,
} from "@turnpike/policies";
import type { PipelineState } from "./pipeline-state.js";

export { createPipelineState, type PipelineState } from "./pipeline-state.js";

type Transport = Handler<RoutedTurn>;

export interface PipelineParts {
  readonly state: PipelineState;
  readonly accounts: readonly Account[];
  /** By the name that an account's `transport` gives. */
  readonly transports: { readonly websocket: Transport; readonly sse: Transport } & Readonly<Record<string, Transport>>;
  readonly timeouts: Timeouts;
  readonly limits: Limits;
  /** Besides the usage rows and budgets, which the pipeline writes to the state's stores itself. */
  readonly observers?: readonly TurnObserver[] | undefined;
  readonly currentClient?: ((client: Client) => Client | undefined) | undefined;
  readonly teams?: readonly Team[] | undefined;
  readonly prices?: Prices | undefined;
  /** Run once a turn, on the request as the client sent it. */
  readonly policies?: readonly Policy[] | undefined;
  /** Run for each account that is tried, on the full input. */
  readonly accountPolicies?: readonly Policy<RoutedTurn>[] | undefined;
  readonly strategy?: SelectionStrategy | undefined;
  readonly restAtPercent?: number | undefined;
  readonly sseLatchMs?: number | undefined;
}

/** The one chain that serves every client and upstream pair. Building it puts its accounts and limits into effect. */
export function defaultPipeline(parts: PipelineParts): Handler {
  const { state, accounts, timeouts, limits, prices } = parts;
  const { pool, history, stores, logger } = state;
  const observers = [
    chargeBudgets(stores.counters),
    { ended: (row) => stores.usage.add(row) } satisfies TurnObserver,
    ...(parts.observers ?? []),
  ];

  const forEachTurn = compose<Turn>(
    observe({ observers, prices, logger }),
    admit({ counters: stores.counters, currentClient: parts.currentClient, teams: parts.teams, prices }),
    deadline({ turnMs: timeouts.turnMs, maxSends: limits.maxSends }),
    ...(parts.policies ?? []),
    listModels(accounts),
    ownStoredResponses(stores.owners),
    expandHistory({ history, owners: stores.owners }),
    recoverFirstFrame({ budget: state.retryBudget }),
  );
  const forEachAccount = compose<RoutedTurn>(
    ...(parts.accountPolicies ?? []),
    scopeTurnState(state.turnStates),
    repair(),
  );
  const handler = compose(forEachTurn, selectAccount(pool, timeouts), forEachAccount)(upstreamLegs(parts));

  // Last, so that a policy that cannot be built leaves the running pipeline as it was.
  pool.configure({ accounts, strategy: parts.strategy, restAtPercent: parts.restAtPercent });
  history.maxBytes = limits.maxHistoryBytes;
  return handler;
}

function upstreamLegs({ state: { pool, routes }, transports, timeouts, sseLatchMs }: PipelineParts): Transport {
  const attempt = compose<RoutedTurn>(
    noReplayAfterOutput({ holdMs: timeouts.keepaliveMs }),
    excuseSuspension(),
    readQuota(pool),
    completedGate(),
    failOnSilence(timeouts),
  );
  const overSocket = compose<RoutedTurn>(
    replaceStaleSocket(),
    negotiateDeflate({ routes }),
    attempt,
    emulateControls({ passedOn: true }),
  );
  const overRequest = compose<RoutedTurn>(
    answerPrewarmLocally(),
    replaceStaleSocket(),
    attempt,
    emulateControls({ passedOn: false }),
  );

  const { websocket, sse, ...others } = transports;
  const builtIn = fallBackToSse(overSocket(websocket), overRequest(sse), { routes, latchMs: sseLatchMs });
  const added = new Map(Object.entries(others).map(([name, transport]) => [name, overRequest(transport)]));
  return (turn) => (added.get(turn.account.transport) ?? builtIn)(turn);
}
