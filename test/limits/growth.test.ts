import { randomBytes } from "node:crypto";
import { faults, PAIRS, type TestClient, userMessage } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { PAIR_TITLE } from "../support/pairs.js";
import { spawnLimited } from "./limited-gateway.js";
import { KIB, MIB, type WatchedGateway } from "./watched-gateway.js";

const SLOW = { timeout: 180_000 };

/** Each call is a follow-up to the one before. */
function chainOn(client: TestClient) {
  let parent: string | undefined;
  return async (text: string) => {
    const result = await client.turn({ store: false, previous_response_id: parent, input: [userMessage(text)] });
    parent = result.responseId;
    return result;
  };
}

async function cpuMsOf({ usage }: WatchedGateway, times: number, act: () => Promise<{ error: unknown }>) {
  const before = await usage();
  for (let left = times; left > 0; left--) expect((await act()).error).toBeUndefined();
  return (await usage()).cpuMs - before.cpuMs;
}

it.for(PAIRS)(`${PAIR_TITLE}: a turn of ten times the size costs about ten turns`, SLOW, async (pair) => {
  // One event an item, so that a request and its events grow together.
  const respond = ({ body }) => ({ deltas: { count: body.input.length, bytes: 16 } });
  const mock = { record: false, respond };
  const gateway = await spawnLimited({ upstream: pair.upstream, mock, limits: { maxHistory: "1MiB" } });
  const client = await gateway.connect({ via: pair.client });
  const turnOf = (items: number) => () => {
    const input = Array.from({ length: items }, () => userMessage(randomBytes(KIB).toString("hex")));
    return client.turn({ store: false, input });
  };
  await cpuMsOf(gateway, 10, turnOf(500));
  const usual = await cpuMsOf(gateway, 20, turnOf(500));
  const { peakRssBytes } = await gateway.usage();
  expect(await cpuMsOf(gateway, 2, turnOf(5000))).toBeLessThan(4 * usual);
  expect((await gateway.usage()).peakRssBytes - peakRssBytes).toBeLessThan(10 * 10 * MIB);
});

it("uploads and remembers as much for the 1,000th turn as for the second, at about the same CPU", SLOW, async () => {
  const gateway = await spawnLimited({ mock: { record: false } });
  const uploads: number[] = [];
  let contextItems = 0;
  gateway.mock.account("a").always(({ raw, context }) => {
    uploads.push(raw.length);
    contextItems = context.length;
    return undefined;
  });
  const say = chainOn(await gateway.connect());
  const tenths = [];
  for (let tenth = 0; tenth < 10; tenth++) {
    const cpuMs = await cpuMsOf(gateway, 100, () => say("x".repeat(16 * KIB)));
    tenths.push({ cpuMs, historyBytes: await gateway.gauge("history_bytes") });
  }
  expect([uploads.length, contextItems]).toEqual([1000, 1999]);
  expect(new Set(uploads.slice(1)).size).toBe(1);
  expect(uploads[1]).toBeLessThan(17 * KIB);
  const added = tenths.map(({ historyBytes }, index) => historyBytes - (tenths[index - 1]?.historyBytes ?? 0));
  expect(Math.max(...added)).toBeLessThan(100 * 18 * KIB);
  // A request that comes in one read is kept with its frame's header, so the tenths differ by a few bytes.
  expect(Math.max(...added) - Math.min(...added)).toBeLessThan(16 * KIB);
  // Work that grew with the turns before would make this 6 times.
  expect(tenths[9].cpuMs).toBeLessThan(3 * tenths[1].cpuMs);
});

it("levels off while 20 sessions chain 50 turns of 256 KiB under a 32 MiB history limit", SLOW, async () => {
  const gateway = await spawnLimited({ limits: { maxHistory: "32MiB" }, mock: { record: false, deflate: false } });
  const chains = await Promise.all(Array.from({ length: 20 }, async () => chainOn(await gateway.connect())));
  const before = await gateway.usage();
  for (let round = 1; round <= 50; round++) {
    const results = await Promise.all(chains.map((say) => say("x".repeat(256 * KIB))));
    expect(results.flatMap(({ error }) => error ?? [])).toEqual([]);
    expect(await gateway.gauge("history_bytes")).toBeLessThanOrEqual(32 * MIB);
    if (round % 10 === 0) expect((await gateway.usage()).liveBytes - before.liveBytes).toBeLessThan(48 * MIB);
  }
  expect((await gateway.usage()).peakRssBytes - before.peakRssBytes).toBeLessThan(192 * MIB);
});

it("rebuilds a conversation just under maxHistory, and asks the client for one just over", async () => {
  const { connect, mock } = await spawnLimited({ limits: { maxHistory: "1MiB" } });
  const afterLostSocket = async (bytes: number) => {
    const say = chainOn(await connect());
    await say("x".repeat(bytes));
    mock.account("a").once(faults.reset());
    return say("and then?");
  };
  expect((await afterLostSocket(MIB - 4 * KIB)).error).toBeUndefined();
  expect(mock.requests.at(-1)?.context).toHaveLength(3);
  expect((await afterLostSocket(MIB)).error?.code).toBe("previous_response_not_found");
});
