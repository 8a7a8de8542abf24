import { randomInt, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { TurnSummary } from "@turnpike/core";
import { faults, type Json, startMockUpstream, toolResult, userMessage, type Via } from "@turnpike/testkit";
import { actBusy } from "./mock-model.js";
import { paint } from "./paint.js";
import { accountOn, openStage, type Stage } from "./stage.js";

const REPORT_EVERY_MS = 5000;
const MAX_TURNS_IN_CONVERSATION = 8;

interface Caller {
  readonly id: string;
  readonly team: string;
  readonly via: Via;
  readonly model: string;
}

const CALLERS: readonly Caller[] = [
  { id: "editor", team: "product", via: "websocket", model: "mock-large" },
  { id: "review-bot", team: "product", via: "websocket", model: "mock-small" },
  { id: "ci", team: "platform", via: "sse", model: "mock-large" },
  { id: "batch", team: "platform", via: "json", model: "mock-small" },
];

/** Serves the dashboard over made-up traffic, until SIGINT or SIGTERM. */
export async function keepTrafficFlowing(): Promise<void> {
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort());

  const mock = await startMockUpstream({ record: false });
  const accounts = [mock.account("main"), mock.account("small-quota"), mock.account("firewalled", { route: "wall" })];
  for (const account of accounts) actBusy(account, account.id === "small-quota" ? 1.5 : 0.06);
  mock.account("firewalled").always(faults.refuseHandshake({ status: 403 }));

  const counts = { turns: 0, saved: 0, failed: 0 };
  const count = ({ outcome, attempts }: TurnSummary): void => {
    counts.turns++;
    if (outcome === "failed") counts.failed++;
    else if (outcome === "completed" && attempts.length > 1) counts.saved++;
  };
  const stage = await openStage({
    accounts: accounts.map((account) => accountOn(account, 0)),
    clients: CALLERS.map(({ id, team }) => ({ id, team })),
    teams: [{ id: "product" }, { id: "platform" }],
    prices: { "mock-large": { input: 2, cachedInput: 0.2, output: 10 }, "mock-small": { input: 0.2, output: 1 } },
    observers: [{ ended: count }],
  });
  console.log(`${paint("bold", "Turnpike")}: made-up traffic and faults, through the real gateway. Ctrl-C stops it.\n`);
  console.log(`  Dashboard  ${paint("cyan", `${stage.origin}/admin/`)}\n  Admin key  ${stage.adminKey}\n`);

  const report = (): void => console.log(`  ${counts.turns} turns, ${counts.saved} saved, ${counts.failed} failed`);
  const reporting = setInterval(report, REPORT_EVERY_MS);
  const keepCalling = async (caller: Caller): Promise<void> => {
    while (!stopping.signal.aborted) await converse(stage, caller, stopping.signal);
  };
  try {
    await Promise.all(CALLERS.map(keepCalling));
  } finally {
    stopping.abort();
    clearInterval(reporting);
    await stage.close();
    await mock.close();
  }
}

/** One agent's loop, which resends its whole input and runs each tool that it is asked to. */
async function converse(stage: Stage, { id, via, model }: Caller, stop: AbortSignal): Promise<void> {
  const client = await stage.connect(id, { via, headers: { "session-id": randomUUID() } });
  stop.addEventListener("abort", client.close);
  const input: Json[] = [userMessage("Tidy up the README.")];
  for (let turns = 0; turns < MAX_TURNS_IN_CONVERSATION && !stop.aborted; turns++) {
    const { output, error } = await client.turn({ model, input, store: false });
    await sleep(randomInt(200, 1500), undefined, { signal: stop }).catch(() => {});
    const call = output.find(({ call_id }) => call_id);
    if (error || !call) break;
    input.push(...output, toolResult(call, "Done."));
  }
  stop.removeEventListener("abort", client.close);
  client.close();
}
