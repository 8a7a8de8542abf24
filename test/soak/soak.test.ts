import { PAIRS, type TestClient, transcript, userMessage, waitFor } from "@turnpike/testkit";
import { expect, it, onTestFinished } from "vitest";
import { KIB, MIB, type ProcessUsage, spawnWatched, type WatchedGateway } from "../limits/watched-gateway.js";
import { accountsOn, CLIENT_KEY, startMock } from "../support/index.js";
import { CLIENTS, converse, type Stage, TURN_DEADLINE_MS } from "./conversation.js";
import { ABANDONED, Ledger } from "./ledger.js";
import { TROUBLE_NAMES } from "./troubles.js";
import { checkUsageRows } from "./usage-rows.js";

// `npm run soak` sets the mode.
const IS_FULL = process.env.MODE === "soak";
const TURNS = IS_FULL ? 100_000 : 2000;
/** In the full run, enough to fill the history and the caches of 20,000 response ids. */
const WARM_UP_TURNS = TURNS / 4;
const WARM_UP_CLIENT = { id: "warm-up", key: CLIENT_KEY, accounts: ["warm-up"] };
const SESSIONS = IS_FULL ? 5000 : 200;
const TIMEOUT_MS = IS_FULL ? 20 * 60_000 : 3 * 60_000;
const SEED = process.env.SOAK_SEED ?? "1";
const AT_ONCE = 128;
const SAMPLES = 10;

type Sample = ProcessUsage & { historyBytes: number };

const mib = (bytes: number) => (bytes / MIB).toFixed(1);
const highest = (samples: Sample[], read: (sample: Sample) => number) => Math.max(...samples.map(read));
const lowest = (samples: Sample[], read: (sample: Sample) => number) => Math.min(...samples.map(read));

function print(title: string, figures: Record<string, unknown>) {
  const lines = Object.entries(figures).map(([name, value]) => `  ${name.padEnd(40)} ${value}\n`);
  if (IS_FULL) process.stdout.write(`\n${title}\n${lines.join("")}`);
}

async function startPool(ledger: Ledger) {
  const mock = await startMock({ record: false });
  const idsOf = (transport: string) => ["a", "b", "c"].map((name) => `${name}-${transport}`);
  const accounts = ["websocket", "sse"].flatMap((transport) =>
    idsOf(transport).map((id) => ({ id, transport, priority: 0, mock: { route: transport } })),
  );
  for (const { id } of accounts) mock.account(id).always(ledger.onRequest);
  return spawnWatched({
    accounts: accountsOn(mock, [...accounts, "warm-up"]),
    clients: [WARM_UP_CLIENT, ...CLIENTS.map(({ id, key, upstream }) => ({ id, key, accounts: idsOf(upstream) }))],
    timeouts: { firstEvent: "3s", idle: "5s", ping: "2s", turn: `${TURN_DEADLINE_MS}ms` },
    // Low enough to be reached during the warm-up.
    limits: { maxHistory: "32MiB", maxSockets: AT_ONCE },
    pool: { sseLatch: "1s" },
  });
}

async function warmUp({ connect }: WatchedGateway) {
  let left = WARM_UP_TURNS;
  const work = async () => {
    const client = await connect();
    while (left-- > 0) expect((await client.turn({ input: "hi" })).error).toBeUndefined();
    client.close();
  };
  await Promise.all(Array.from({ length: 32 }, work));
}

it(`keeps every promise over ${TURNS} turns with one attempt in ten faulted`, { timeout: TIMEOUT_MS }, async () => {
  const ledger = new Ledger();
  const gateway = await startPool(ledger);
  const atStart = await gateway.usage();
  await warmUp(gateway);
  const sample = async () => ({ ...(await gateway.usage()), historyBytes: await gateway.gauge("history_bytes") });
  const sampling: Promise<Sample>[] = [];
  let taken = 0;
  const takeTurn = () => {
    if (taken === TURNS) return false;
    if (++taken % (TURNS / SAMPLES) === 0) sampling.push(Promise.resolve(sampling.at(-1)).then(sample));
    return true;
  };
  const stage: Stage = { url: gateway.url, ledger, silent: [], takeTurn };
  onTestFinished(() => {
    for (const client of stage.silent) client.close();
  });

  const startedAt = performance.now();
  let conversations = 0;
  const work = async () => {
    while (taken < TURNS) await converse(stage, `${SEED}.${conversations++}`);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const seconds = (performance.now() - startedAt) / 1000;
  const samples = await Promise.all(sampling);
  await gateway.expectNothingHeld();
  await waitFor(async () => (await gateway.usage()).timers <= atStart.timers);
  const atEnd = await gateway.usage();
  expect(await gateway.stop()).toBe(0);

  const entries = [...ledger.entries.values()];
  const usage = checkUsageRows(gateway.dir, entries, WARM_UP_CLIENT.id);
  const violations = [...ledger.violations, ...usage.violations];
  const ended = (outcome: string) => entries.filter((entry) => entry.outcome === outcome);
  const pairs = PAIRS.map(({ client, upstream }) => `${client} client, ${upstream} upstream`);
  const attemptsOf = (names: readonly string[]) => names.reduce((sum, name) => sum + ledger.counts[name], 0);
  print(`Soak with seed ${SEED}`, {
    "turns, conversations, seconds": `${entries.length}, ${conversations}, ${seconds.toFixed(0)}`,
    "attempts, of which faulted": `${attemptsOf(pairs)}, ${attemptsOf(TROUBLE_NAMES)}`,
    ...Object.fromEntries([...pairs, ...TROUBLE_NAMES].map((name) => [`  ${name}`, ledger.counts[name]])),
    [ABANDONED]: ledger.counts[ABANDONED] ?? 0,
    completed: ended("completed").length,
    "  after a failed attempt": ended("completed").filter(({ attempts }) => attempts > 1).length,
    "failed after output": ended("failed").length,
    "left by their clients": ended("left").length,
    "usage rows": usage.rows,
    "broken promises": violations.length,
    "live MiB at each tenth": samples.map(({ liveBytes }) => mib(liveBytes)).join(" "),
    "  of which history": samples.map(({ historyBytes }) => mib(historyBytes)).join(" "),
    "resident MiB": samples.map(({ rssBytes }) => mib(rssBytes)).join(" "),
    descriptors: samples.map(({ descriptors }) => descriptors).join(" "),
    "  at the start and the end": `${atStart.descriptors}, ${atEnd.descriptors}`,
    "timers at the start and the end": `${atStart.timers}, ${atEnd.timers}`,
  });

  expect(violations.slice(0, 20)).toEqual([]);
  expect(usage.rows).toBe(TURNS);
  expect(gateway.logs().filter(({ level }) => level === "error")).toEqual([]);
  for (const pair of pairs) expect(ledger.counts[pair], pair).toBeGreaterThan(TURNS / 10);
  expect(attemptsOf(TROUBLE_NAMES) / attemptsOf(pairs)).toBeCloseTo(0.1, 1);

  // A sample may catch a large answer in flight, so the lowest late one stands for what stays.
  const [early, late] = [samples.slice(2, SAMPLES / 2), samples.slice(-3)];
  const besidesHistory = ({ liveBytes, historyBytes }: Sample) => liveBytes - historyBytes;
  expect(lowest(late, besidesHistory)).toBeLessThan(highest(early, besidesHistory) + 4 * MIB);
  expect(lowest(late, ({ rssBytes }) => rssBytes)).toBeLessThan(highest(early, ({ rssBytes }) => rssBytes) * 1.5);
  const descriptors = (each: Sample) => each.descriptors;
  expect(lowest(late, descriptors)).toBeLessThan(highest(early, descriptors) + AT_ONCE);
});

it(`holds ${SESSIONS} open sessions, and each goes on from its own context`, { timeout: TIMEOUT_MS }, async () => {
  const mock = await startMock({ record: false, respond: ({ context }) => transcript(context).join("|") });
  const gateway = await spawnWatched({ accounts: accountsOn(mock, ["a"]) }, 512);
  const atStart = await gateway.usage();
  const sessions: { client: TestClient; parent: string | undefined }[] = [];
  const forEachSession = (act: (index: number) => Promise<void>) =>
    Promise.all(
      Array.from({ length: 50 }, async (_, first) => {
        for (let index = first; index < SESSIONS; index += 50) await act(index);
      }),
    );

  await forEachSession(async (index) => {
    const client = await gateway.connect();
    const { text, responseId } = await client.turn({ store: false, input: [userMessage(`I am ${index}`)] });
    expect(text).toBe(`user: I am ${index}`);
    sessions[index] = { client, parent: responseId };
  });
  const held = await gateway.usage();
  expect([await gateway.gauge("connections"), mock.openSockets.length]).toEqual([SESSIONS, SESSIONS]);

  await forEachSession(async (index) => {
    const { client, parent } = sessions[index];
    const { text } = await client.turn({ store: false, previous_response_id: parent, input: [userMessage("Who?")] });
    expect(text).toBe(`user: I am ${index}|assistant: user: I am ${index}|user: Who?`);
  });
  expect(mock.openSockets.length).toBe(SESSIONS);
  for (const { client } of sessions) client.close();
  await gateway.expectNothingHeld();
  const perSession = (key: "rssBytes" | "liveBytes") => ((held[key] - atStart[key]) / SESSIONS / KIB).toFixed(1);
  print(`${SESSIONS} open sessions, each with its upstream socket`, {
    "resident MiB before and with them": `${mib(atStart.rssBytes)}, ${mib(held.rssBytes)}`,
    "KiB a session, resident and live": `${perSession("rssBytes")}, ${perSession("liveBytes")}`,
    descriptors: held.descriptors,
  });
});
