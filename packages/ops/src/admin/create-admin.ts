import type { IncomingMessage, ServerResponse } from "node:http";
import { type AccountStatus, generates, type PoolControl, type TurnObserver, type UsageStore } from "@turnpike/core";
import type { Health } from "@turnpike/dashboard/api";
import type { KeySources } from "./key-routes.js";
import { TimeSeries } from "./time-series.js";
import { TurnLog } from "./turn-log.js";

export interface AdminOptions {
  readonly pool: PoolControl;
  readonly usage: UsageStore;
  /** Asked on every call of the API. It should take the same time for every key. */
  readonly isAdminKey: (key: string) => boolean;
  readonly keys?: KeySources;
  /** Takes the accounts, so that one reply does not read the pool twice. */
  readonly health: (accounts: readonly AccountStatus[]) => Health;
  /** The ids of the accounts whose route has fallen back from WebSocket to SSE. */
  readonly fallenBackToSse?: () => readonly string[];
  /** Where the costs come from, as a sentence. */
  readonly describePrices?: () => string;
}

export interface Admin {
  readonly observer: TurnObserver;
  /** Answers a request for `/admin` or below. A prefix before that in the URL is ignored. */
  handle(request: IncomingMessage, response: ServerResponse): Promise<void>;
}

/** The dashboard and its JSON API. Turns and charts are this process's own, and are held in bounded memory. */
export function createAdmin(options: AdminOptions): Admin {
  const turns = new TurnLog();
  const series = {
    "5m": new TimeSeries(5000, 60),
    "1h": new TimeSeries(60_000, 60),
    "24h": new TimeSeries(900_000, 96),
  };
  const everySeries = Object.values(series);
  let listener: Promise<Admin["handle"]> | undefined;
  return {
    observer: {
      started: (turn) => turns.started(turn),
      ended(summary, turn) {
        turns.ended(summary, turn);
        if (generates(turn.call)) for (const each of everySeries) each.add(summary);
      },
      refused: (refusal) => turns.refused(refusal),
    },
    async handle(request, response) {
      listener ??= import("./admin-app.js").then(({ adminApp }) =>
        adminApp(options.isAdminKey, { ...options, turns, series }),
      );
      await (await listener)(request, response);
    },
  };
}
