import { join } from "node:path";
import Database from "libsql";
import { openStores, type TurnSummary } from "turnpike";
import { expose } from "../rig/remote.js";

const DAY_MS = 86_400_000;
const DAYS = 30;

export class UsageHistory {
  /** Records a month of turns, of 50 clients on 10 accounts and 3 models. */
  async record(stateDir: string, turns: number): Promise<void> {
    const stores = await openStores({ stateDir, logger: { info() {}, warn() {}, error() {} } });
    const now = Date.now();
    for (let n = 0; n < turns; n++) stores.usage.add(turnNumber(n, now - Math.floor((n * DAYS) / turns) * DAY_MS));
    await stores.close();

    // The daily totals count every turn, but a burst like this overflows the queue of rows. Copies make up the number.
    const database = new Database(join(stateDir, "state.db"));
    database.exec("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000");
    let [rows] = database.prepare("SELECT count(*) FROM turns").raw().get() as [number];
    const copy = database.prepare("INSERT INTO turns SELECT * FROM turns LIMIT ?");
    while (rows < turns) rows += copy.run([turns - rows]).changes;
    database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    database.close();
  }
}

function turnNumber(n: number, startedAt: number): TurnSummary {
  return {
    id: `req_${n}`,
    call: "create",
    via: "http",
    clientId: `c${n % 50}`,
    team: undefined,
    connectionId: undefined,
    accountId: `a${Math.floor(n / 50) % 10}`,
    model: `m${Math.floor(n / 500) % 3}`,
    startedAt,
    firstOutputMs: 300,
    waitedMs: 0,
    durationMs: 900,
    outcome: "completed",
    failure: undefined,
    attempts: [],
    tokens: { input: 900, cached: 800, output: 100, reasoning: 50, total: 1000 },
    estimated: false,
    cost: 0.01,
  };
}

expose(new UsageHistory());
