// Prints the CPU cost of each store call. After a build: node packages/stores/measure.mjs [empty Redis's URL]
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { openStores } from "@turnpike/stores";

const DAY_MS = 86_400_000;
const stateDir = mkdtempSync(join(tmpdir(), "turnpike-measure-"));
const logger = { info() {}, warn() {}, error() {} };
const open = () => openStores({ stateDir, redisUrl: process.argv[2], logger });

async function measure(name, calls, work) {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const before = process.cpuUsage();
  await work(calls);
  const { user, system } = process.cpuUsage(before);
  delay.disable();
  console.log(`${name}: ${((user + system) / calls).toFixed(1)} µs, worst stall ${Math.round(delay.max / 1e6)} ms`);
}

/** A turn of one of 50 clients, 10 accounts and 3 models. */
const turn = (n, day = 0) => ({
  id: `req_${n}`,
  call: "create",
  via: "http",
  outcome: "completed",
  estimated: false,
  cost: 0.01,
  clientId: `c${n % 50}`,
  accountId: `a${Math.floor(n / 50) % 10}`,
  model: `m${Math.floor(n / 500) % 3}`,
  startedAt: Date.now() - day * DAY_MS,
  firstOutputMs: 300,
  waitedMs: 0,
  durationMs: 900,
  attempts: [{ accountId: "a", transport: "websocket", reused: true, delta: true, deflate: true }],
  tokens: { input: 900, cached: 800, output: 100, reasoning: 50, total: 1000 },
});

let stores;
await measure("first open, imports included", 1, async () => {
  stores = await open();
});
const ids = Array.from({ length: 64_000 }, () => `resp_${randomBytes(24).toString("hex")}`);
const put = () => stores.owners.put(ids.pop(), { clientId: "ci", accountId: "a" });
for (const perTick of [1, 16]) {
  await measure(`owners.put, ${perTick} a tick`, 32_000, async (calls) => {
    for (let n = 0; n < calls; n += perTick) await Promise.all(Array.from({ length: perTick }, put));
  });
}
await measure("counters.add", 100_000, (calls) => {
  for (let n = 0; n < calls; n++) stores.counters.add(`tokens:${n % 50}`, 1000, Number.MAX_SAFE_INTEGER);
});
await measure("usage.add, with its later write", 100_000, async (calls) => {
  for (let n = 0; n < calls; n++) {
    stores.usage.add(turn(n % 50));
    if (n % 500 === 0) await sleep(10);
  }
  await stores.close();
});

// Added at once, so that most rows overflow the queue. The totals count them all, and a query reads only those.
stores = await open();
for (let n = 0; n < 10_000_000; n++) stores.usage.add(turn(n, Math.floor(n / 333_334)));
await stores.close();
stores = await open();
await stores.usage.totals({ by: [] });
await measure("usage.totals of ten million turns", 1, () => stores.usage.totals({ by: ["client", "model"] }));
await stores.close();
rmSync(stateDir, { recursive: true });
