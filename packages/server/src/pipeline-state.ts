import type { Logger, SharedMap, Stores } from "@turnpike/core";
import {
  AccountPool,
  DATA_LOCATIONS_MAP,
  DELETED_RESPONSES_MAP,
  History,
  OutputIndex,
  pollQuota,
  Reservations,
  RetryBudget,
  RouteMemory,
  TURN_STATE_MAP,
} from "@turnpike/policies";
import type { PipelineParts } from "./pipeline-parts.js";

/** What the default pipeline has learnt. It outlives a reload, which builds only the chain anew. */
export interface PipelineState {
  readonly stores: Stores;
  readonly logger: Logger;
  readonly pool: AccountPool;
  readonly history: History;
  readonly outputs: OutputIndex;
  readonly routes: RouteMemory;
  readonly reservations: Reservations;
  readonly retryBudget: RetryBudget;
  readonly turnStates: SharedMap<true>;
  readonly dataLocations: SharedMap<string>;
  /** Puts a config's accounts and limits into effect. While a gateway builds a pipeline, this waits until that succeeds. */
  configure(parts: PipelineParts): void;
  /** Stops the usage poll and the sharing of reservations. The stores are the caller's to close. */
  close(): void;
}

export interface PipelineStateOptions {
  readonly stores: Stores;
  readonly logger: Logger;
  /** Between usage polls. Default: 5 minutes. */
  readonly pollMs?: number | undefined;
}

export function createPipelineState({ stores, logger, pollMs }: PipelineStateOptions): PipelineState {
  const pool = new AccountPool({ accounts: [], stores, logger });
  const history = new History(undefined, {
    store: stores.history,
    deleted: stores.map("deleted-responses", DELETED_RESPONSES_MAP),
    shareNow: () => stores.saveNow?.(),
  });
  const outputs = new OutputIndex();
  const stopPolling = pollQuota(pool, logger, pollMs);
  const reservations = new Reservations(stores);
  return {
    stores,
    logger,
    pool,
    history,
    outputs,
    routes: new RouteMemory(),
    reservations,
    retryBudget: new RetryBudget(),
    turnStates: stores.map("turn-state", TURN_STATE_MAP),
    dataLocations: stores.map("data-locations", DATA_LOCATIONS_MAP),
    configure({ accounts, strategy, restAtPercent, limits }) {
      pool.configure({ accounts, strategy, restAtPercent });
      outputs.configure(limits.maxHistoryBytes);
      history.maxBytes = limits.maxHistoryBytes;
    },
    close() {
      stopPolling();
      reservations.close();
    },
  };
}
