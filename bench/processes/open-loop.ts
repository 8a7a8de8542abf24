import { Agent, type RequestOptions, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { MODEL } from "../data/requests.js";
import { expose } from "../rig/remote.js";
import type { Endpoint } from "../traffic.js";

const BODY = JSON.stringify({ model: MODEL, input: "hi", stream: true, store: false });
const PROBE_EVERY_MS = 200;

export interface OpenLoopCounts {
  readonly completed: number;
  readonly worstProbeMs: number;
}

/** Sends turns at a fixed rate, whatever becomes of them, as many independent users do. It probes `/healthz` meanwhile. */
export class OpenLoop {
  readonly #agent = new Agent({ keepAlive: true });
  #completed = 0;
  #worstProbeMs = 0;

  /** Resolves when all have been answered. Any answer but a whole turn or a 503 with `retry-after` fails it. */
  async run({ url, headers }: Endpoint, turnsPerSecond: number, seconds: number): Promise<void> {
    const answers: Promise<unknown>[] = [];
    const startedAt = performance.now();
    const probes = setInterval(() => answers.push(this.#probe(new URL("/healthz", url))), PROBE_EVERY_MS);
    for (let sent = 0; sent < turnsPerSecond * seconds; sent++) {
      const earlyMs = startedAt + (sent * 1000) / turnsPerSecond - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      answers.push(this.#turn(new URL(url), headers).catch((error) => error));
    }
    clearInterval(probes);
    const error = (await Promise.all(answers)).find((answer) => answer instanceof Error);
    if (error) throw error;
  }

  /** What has happened since the last call. */
  takeCounts(): OpenLoopCounts {
    const counts = { completed: this.#completed, worstProbeMs: this.#worstProbeMs };
    this.#completed = this.#worstProbeMs = 0;
    return counts;
  }

  async #turn(url: URL, headers: Endpoint["headers"]): Promise<void> {
    const { status, text, retryAfter } = await call(url, { method: "POST", headers, agent: this.#agent }, BODY);
    if (text.includes("response.completed")) this.#completed++;
    else if (status !== 503 || !retryAfter) throw new Error(`HTTP ${status}: ${text.slice(-300)}`);
  }

  /** On a new connection each time, as Kubernetes does. */
  async #probe(url: URL): Promise<void> {
    const startedAt = performance.now();
    await call(url, { agent: false });
    this.#worstProbeMs = Math.max(this.#worstProbeMs, performance.now() - startedAt);
  }
}

interface Reply {
  readonly status: number | undefined;
  readonly retryAfter: string | undefined;
  readonly text: string;
}

function call(url: URL, options: RequestOptions, body?: string): Promise<Reply> {
  return new Promise((resolve, reject) => {
    request(url, options, (reply) => {
      const { statusCode: status, headers } = reply;
      reply
        .toArray()
        .then((chunks) => resolve({ status, retryAfter: headers["retry-after"], text: chunks.join("") }), reject);
    })
      .on("error", reject)
      .end(body);
  });
}

expose(new OpenLoop());
