import { createGate, errors, faults, waitFor } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { BYSTANDER_KEY, createOfSize, spawnLimited } from "./limited-gateway.js";
import { closeFrame, FRAME, frame, rawRequest, rawSocket } from "./raw-client.js";
import { MIB } from "./watched-gateway.js";

const busy = (code: string) => ({ status: 503, error: { code }, headers: { "retry-after": expect.any(String) } });
const many = <Result>(count: number, make: () => Promise<Result>) => Promise.all(Array.from({ length: count }, make));

it("gives one client seven eighths of the connections, others the rest, and a freed one to the next", async () => {
  const { connect, gauge } = await spawnLimited({ limits: { maxConnections: 64 } });
  const expectRefused = async (key?: string) => {
    for (const via of ["websocket", "sse"]) {
      const client = await connect({ via, ...(key && { key }) });
      expect(await client.turn({ input: "hi" })).toMatchObject(busy("too_many_connections"));
    }
  };
  const greedy = await many(56, connect);
  await expectRefused();
  const others = await many(8, () => connect({ key: BYSTANDER_KEY }));
  await expectRefused(BYSTANDER_KEY);
  for (const client of [...greedy, ...others]) expect((await client.turn({ input: "hi" })).error).toBeUndefined();
  others[0].close();
  await waitFor(async () => (await gauge("connections")) === 63);
  expect((await (await connect({ key: BYSTANDER_KEY })).turn({ input: "hi" })).error).toBeUndefined();
});

it.each(["websocket", "sse"])(
  "holds seven eighths of maxInFlight for a %s client, and refuses 60 more",
  async (via) => {
    const gateway = await spawnLimited({ limits: { maxInFlight: "64MiB" }, mock: { record: false } });
    const [account, gate, body] = [gateway.mock.account("a"), createGate(), createOfSize(8 * MIB)];
    account.always(faults.hold(gate));
    const send = async (bytes = body) => (await gateway.connect({ via })).turn(bytes);
    await gateway.withstand(256, async () => {
      const held = many(6, () => send());
      await waitFor(() => account.load.running === 6);
      const last = send(createOfSize(8 * MIB - 1024));
      await waitFor(() => account.load.running === 7);
      for (const result of [await send(createOfSize(1025)), ...(await many(60, () => send()))]) {
        expect(result).toMatchObject(busy("gateway_busy"));
      }
      gate.release();
      for (const { error } of [...(await held), await last]) expect(error).toBeUndefined();
    });
    expect(await gateway.gauge("in_flight_bytes")).toBe(0);
  },
);

it.each([
  ["plain", FRAME.first],
  ["deflated", FRAME.first | 0x40],
])("keeps nothing of a refused %s message while its client stays connected", async (_, first) => {
  const gateway = await spawnLimited({ limits: { maxInFlight: "64MiB" } });
  const before = await gateway.usage();
  const { socket, pour, receives } = await rawSocket(gateway);
  socket.allowHalfOpen = true;
  socket.write(frame(first, "{"));
  await pour(frame(FRAME.more, Buffer.alloc(MIB / 2)), 120);
  await receives(closeFrame(1013, "gateway_busy"));
  expect((await gateway.usage()).liveBytes - before.liveBytes).toBeLessThan(28 * MIB);
});

it("counts an HTTP body whole, or refuses it, once a sixteenth of it has come", async () => {
  const gateway = await spawnLimited({ limits: { maxInFlight: "32MiB" } });
  const [first, second] = [1, 2].map(() => rawRequest(gateway, "POST", `content-length: ${16 * MIB}`));
  await first.pour(Buffer.alloc(MIB), 1);
  await waitFor(async () => (await gateway.gauge("in_flight_bytes")) === 16 * MIB);
  await second.pour(Buffer.alloc(MIB), 1);
  await second.receives("gateway_busy");
  expect(first.received()).toBe("");
});

it("spends nothing on 200 uploads that announce 256 MiB and send almost none of it", async () => {
  const gateway = await spawnLimited();
  await gateway.withstand(64, async () => {
    await many(100, async () => rawRequest(gateway, "POST", `content-length: ${256 * MIB}`).socket.write("{"));
    await many(100, async () => (await rawSocket(gateway)).socket.write(frame(FRAME.text, "{", 256 * MIB)));
    await waitFor(async () => (await gateway.gauge("connections")) === 201);
  });
});

it.each([
  ["serves a slow upload that ends within timeouts.idle", "5m", 200, ["response.completed", "response.completed"]],
  [
    "ends one that does not, though bytes keep coming",
    "500ms",
    100_000,
    ["HTTP/1.1 408", closeFrame(1008, "upload_timeout")],
  ],
])("%s", async (_, idle, bytes, endings) => {
  const gateway = await spawnLimited({ timeouts: { idle, ping: "500ms" } });
  const body = createOfSize(bytes);
  const clients = [rawRequest(gateway, "POST", `content-length: ${bytes}`), await rawSocket(gateway)];
  const uploads = [body, frame(FRAME.text, body)];
  await Promise.all(
    clients.map(async ({ socket, receives }, index) => {
      let at = 0;
      const drip = setInterval(() => socket.write(uploads[index].subarray(at, ++at)), 10);
      await receives(endings[index]).finally(() => clearInterval(drip));
      socket.destroy();
    }),
  );
  await gateway.expectNothingHeld();
});

it("caches no more upstream sockets than maxSockets, and a session that lost its own goes on", async () => {
  const { connect, mock, gauge } = await spawnLimited({ limits: { maxSockets: 4 } });
  const sessions = [];
  for (const cached of [1, 2, 3, 4, 4, 4]) {
    const client = await connect();
    sessions.push({ client, ...(await client.turn({ store: false, input: "hi" })) });
    await waitFor(async () => mock.openSockets.length === cached && (await gauge("cached_sockets")) === cached);
  }
  for (const { client, responseId } of sessions) {
    await client.turn({ store: false, previous_response_id: responseId, input: "again" });
    expect(mock.requests.at(-1)).toMatchObject({ outcome: "completed", context: { length: 3 } });
  }
});

it("sends a turn maxSends times, and no more", async () => {
  const { connect, mock } = await spawnLimited({ limits: { maxSends: 3 } });
  const client = await connect({ via: "sse" });
  mock.account("a").times(2, faults.error(errors.serverError()));
  expect((await client.turn({ input: "hi" })).text).toBe("Hello from a.");
  mock.account("a").times(3, faults.error(errors.serverError()));
  expect((await client.turn({ input: "hi" })).status).toBeGreaterThanOrEqual(500);
  expect(mock.requests).toHaveLength(6);
});
