import { createGate, faults, waitFor } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { createOfSize, spawnLimited } from "./limited-gateway.js";
import { closeFrame, FRAME, frame, rawSocket, repeated } from "./raw-client.js";
import { KIB, MIB } from "./watched-gateway.js";

const PING = frame(FRAME.ping, "p".repeat(125));

it("queues 64 creates behind a running one, refuses each of 5,000 more, and then runs the queue", async () => {
  const gateway = await spawnLimited();
  const gate = createGate();
  gateway.mock.account("a").once(faults.hold(gate));
  const { send, socket } = await gateway.connect();
  const count = (matches: (event) => boolean) => socket.events.filter(matches).length;
  await gateway.withstand(96, async () => {
    for (let index = 0; index < 1 + 64 + 5000; index++) send(createOfSize(KIB));
    await waitFor(() => count(({ error }) => error?.code === "too_many_queued_turns") === 5000);
    gate.release();
    await waitFor(() => count(({ type }) => type === "response.completed") === 1 + 64);
  });
  expect(gateway.mock.account("a").requests).toHaveLength(1 + 64);
});

it("takes 256 control frames for a turn and refuses the next", async () => {
  const gateway = await spawnLimited({ upstream: "sse" });
  gateway.mock.account("a").once(faults.stall("firstDelta"));
  const { start, send, socket } = await gateway.connect();
  const { response } = await start({ input: "hi" }).next("response.created");
  const steer = { type: "response.steer", previous_response_id: response.id, input: "more" };
  const refused = () => socket.events.filter(({ error }) => error?.code === "too_many_frames").length;
  await gateway.withstand(96, async () => {
    for (let index = 0; index < 256 + 5000; index++) send(steer);
    await waitFor(() => refused() === 5000);
  });
  expect(socket.events.filter(({ type }) => type === "response.steer.failed")).toHaveLength(256);
});

it("lets another client's turns run between the frames of a flood", async () => {
  const gateway = await spawnLimited();
  const { socket, receives } = await rawSocket(gateway);
  const turns = await gateway.withstand(96, async () => {
    socket.write(Buffer.concat([repeated(frame(FRAME.text, "?"), 30_000), frame(FRAME.text, createOfSize(100))]));
    await receives("response.completed");
  });
  // Read in one go, the flood leaves room for two or three.
  expect(turns).toBeGreaterThan(10);
});

it("answers 1,000 pings between two of its own, and closes the socket at the next", async () => {
  const gateway = await spawnLimited({ timeouts: { ping: "5m" } });
  const { socket, receives, received } = await rawSocket(gateway);
  socket.write(Buffer.concat([repeated(PING, 1000), frame(FRAME.text, createOfSize(100))]));
  await receives("response.completed");
  expect(received().match(/\x8a}p{125}/g)).toHaveLength(1000);
  socket.write(PING);
  await receives(closeFrame(1008, "too_many_pings"));
});

it.each([
  ["malformed frames", frame(FRAME.text, "?")],
  ["creates", frame(FRAME.text, createOfSize(100))],
  ["pings", PING],
])("drops a client that sends %s without ever reading", async (_, bytes) => {
  const gateway = await spawnLimited({ timeouts: { idle: "3s" }, mock: { record: false } });
  const { socket, pour, closed } = await rawSocket(gateway);
  socket.pause();
  const before = await gateway.usage();
  await pour(repeated(bytes, 1000), Number.POSITIVE_INFINITY);
  await closed;
  expect((await gateway.usage()).peakRssBytes - before.peakRssBytes).toBeLessThan(96 * MIB);
  await gateway.expectNothingHeld();
});

it.each(["websocket", "sse"])("pauses an upstream that offers 200 MiB to a %s client that has stopped", async (via) => {
  const gateway = await spawnLimited();
  const account = gateway.mock.account("a");
  account.once(faults.flood(200));
  // What has passed into the kernel's buffers may still await collection. Without a pause, all 200 MiB would stay.
  await gateway.withstand(160, async () => {
    (await gateway.connect({ via })).start({ input: "hi" }).pause();
    let sent = -1;
    const isStuck = () => {
      const before = sent;
      sent = account.requests[0]?.sentBytes;
      return sent === before && account.requests[0]?.backpressured;
    };
    await expect.poll(isStuck, { interval: 500, timeout: 20_000 }).toBe(true);
  });
  expect(account.requests[0].sentBytes).toBeLessThan(100 * MIB);
});
