import type {
  Account,
  Client,
  Handler,
  Limits,
  Policy,
  PriceSettings,
  RoutedTurn,
  Timeouts,
  TurnObserver,
} from "@turnpike/core";
import type { ClientUsageOptions, ModelRule, SelectionStrategy, Team } from "@turnpike/policies";
import type { PipelineState } from "./pipeline-state.js";

export type Transport = Handler<RoutedTurn>;

/** What a pipeline is built from. */
export interface PipelineParts extends PriceSettings {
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
  /** Aliases and fallbacks, applied after `policies`. */
  readonly models?: readonly ModelRule[] | undefined;
  /** Run once a turn, on the request as the client sent it. */
  readonly policies?: readonly Policy[] | undefined;
  /** Run for each account that is tried, on the full input. */
  readonly accountPolicies?: readonly Policy<RoutedTurn>[] | undefined;
  readonly strategy?: SelectionStrategy | undefined;
  readonly restAtPercent?: number | undefined;
  readonly sseLatchMs?: number | undefined;
}

/** What `admit` and `clientUsage` both go by. */
export function budgetOptions({ state, teams, prices, listPrices }: PipelineParts): ClientUsageOptions {
  return { counters: state.stores.counters, reservations: state.reservations, teams, prices, listPrices };
}
