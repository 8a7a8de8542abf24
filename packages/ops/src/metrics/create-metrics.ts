import type { IncomingMessage, ServerResponse } from "node:http";
import type { PoolControl, TurnObserver } from "@turnpike/core";
import type { Metric } from "prom-client";
import { accountFamilies } from "./account-metrics.js";
import { type Family, family } from "./family.js";
import { TurnMetrics } from "./turn-metrics.js";

export interface MetricsOptions {
  readonly pool: PoolControl;
  /** Read at each scrape. `historyBytes` or `history_bytes` is shown as `turnpike_history_bytes`. */
  readonly gauges: () => Record<string, number>;
}

export interface Metrics {
  readonly observer: TurnObserver;
  /** Answers a scrape. It never rejects. */
  handle(request: IncomingMessage, response: ServerResponse): Promise<void>;
}

/** Prometheus metrics that are safe to serve without a key: they name accounts, but no client and no model. */
export function createMetrics({ pool, gauges }: MetricsOptions): Metrics {
  const turns = new TurnMetrics();
  return {
    observer: turns,
    async handle(_request, response) {
      try {
        const { Registry } = await import("prom-client");
        const registry = new Registry();
        const families = [turns.families(), accountFamilies(pool.status()), named(gauges()), processFamilies()].flat();
        for (const each of families) registry.registerMetric({ ...each, get: () => each } as unknown as Metric);
        const text = await registry.metrics();
        response.writeHead(200, { "content-type": registry.contentType }).end(text);
      } catch {
        response.writeHead(500, { "content-type": "text/plain" }).end("The metrics could not be collected.\n");
      }
    },
  };
}

function named(gauges: Record<string, number>): Family[] {
  return Object.entries(gauges).map(([key, value]) => {
    const name = key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return family(`turnpike_${name}`, `The gateway's ${name.replaceAll("_", " ")}.`, value);
  });
}

// prom-client's default set would start a 10 ms timer that nothing can stop.
function processFamilies(): Family[] {
  const { user, system } = process.cpuUsage();
  return [
    family("process_cpu_seconds_total", "User and system CPU time.", (user + system) / 1e6),
    family("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()),
    family("process_start_time_seconds", "When the process started, in Unix time.", performance.timeOrigin / 1000),
  ];
}
