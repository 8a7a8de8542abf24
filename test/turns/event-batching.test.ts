import { waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { startGateway } from "../support/index.js";

const ENDLESS = { deltas: { count: 1e6, bytes: 4 }, paceMs: 1 };
const HI = { input: "hi", store: false };
let clockMs = 0;

/** Streams under a clock that moves only when a sample is due, so that rates do not depend on the machine. */
async function start({ streams, ...options }) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
  // What the event loop knows outlives a gateway, so each test begins later than the last.
  clockMs += 10_000;
  vi.advanceTimersByTime(clockMs);
  const sleep = vi.spyOn(Atomics, "wait").mockReturnValue("timed-out");
  onTestFinished(() => {
    sleep.mockRestore();
    vi.useRealTimers();
  });
  const gateway = await startGateway({
    mock: { respond: ({ body }) => (body.model === "short" ? { text: "ok" } : ENDLESS) },
    ...options,
  });
  const clients = await Promise.all(Array.from({ length: streams }, () => gateway.connect()));
  const turns = clients.map((client) => client.start(HI));
  for (const { result } of turns) result.catch(() => {});
  const count = () => turns.reduce((sum, { events }) => sum + events.length, 0);
  /** The sleeps that were asked for while this many more events arrived. */
  const sleepsDuring = async (events) => {
    const target = count() + events;
    sleep.mockClear();
    await waitFor(() => count() >= target);
    return sleep.mock.calls.map(([, , , ms]) => ms);
  };
  await waitFor(() => turns.every(({ events }) => events.length > 0));
  expect(await sleepsDuring(600)).toEqual([]);
  vi.advanceTimersByTime(100);
  return { ...gateway, sleepsDuring };
}

describe("batching of events", () => {
  it("lets the loop sleep for at most 2 ms while many streams are busy, and stops when they slow down", async () => {
    const { sleepsDuring } = await start({ streams: 16, batchEvents: true });
    expect(Math.max(...(await sleepsDuring(100)))).toBe(2);
    vi.advanceTimersByTime(200);
    await sleepsDuring(50);
    expect(await sleepsDuring(100)).toEqual([]);
  });

  it.each([
    ["in a library's host that has not asked for it", { streams: 16 }],
    ["for a few streams, however fast", { streams: 8, batchEvents: true }],
  ])("does not happen %s", async (_, options) => {
    const { sleepsDuring } = await start(options);
    expect(await sleepsDuring(100)).toEqual([]);
  });

  it("gives way to new connections", async () => {
    const { sleepsDuring, origin } = await start({ streams: 16, batchEvents: true });
    await fetch(`${origin}/v1/models`);
    expect(await sleepsDuring(100)).toEqual([]);
    vi.advanceTimersByTime(10);
    expect(await sleepsDuring(100)).not.toEqual([]);
  });

  it.each(["websocket", "sse"])("gives way to a large upload from a %s client", async (via) => {
    const { sleepsDuring, connect, mock } = await start({ streams: 16, batchEvents: true });
    const client = await connect({ via });
    await client.turn({ ...HI, model: "short" });
    vi.advanceTimersByTime(10);
    expect(await sleepsDuring(100)).not.toEqual([]);
    client.start({ ...HI, input: "x".repeat(1e6) }).result.catch(() => {});
    await waitFor(() => mock.requests.length === 18);
    expect(await sleepsDuring(100)).toEqual([]);
  });
});
