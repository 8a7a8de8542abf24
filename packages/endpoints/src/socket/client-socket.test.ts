import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Socket } from "node:net";
import { waitFor } from "@turnpike/testkit";
import { of } from "rxjs";
import { describe, expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { answer, completed, delta, MIB, serve } from "../../test/harness.js";

async function dial({ url }, options = {}) {
  const socket = new WebSocket(`${url}/responses`, {
    headers: { authorization: "Bearer a" },
    perMessageDeflate: false,
    ...options,
  });
  const events = [];
  let wire: Socket;
  socket.on("upgrade", (response) => (wire = response.socket));
  socket.on("message", (data) => events.push(JSON.parse(String(data))));
  const closed = new Promise((resolve) => socket.on("close", resolve));
  await once(socket, "open");
  return { socket, wire, events, closed };
}

describe("a client's socket", () => {
  it("answers a binary frame with 400 and goes on", async () => {
    const { socket, events } = await dial(await serve(answer));
    socket.send(Buffer.from('{"type":"response.create"}'));
    socket.send('{"type":"response.create"}');
    await waitFor(() => events.length === 4);
    expect([events[0].status, events[3].type]).toEqual([400, "response.completed"]);
  });

  it("inflates messages of any size, whole or in fragments, with no context between them", async () => {
    const gateway = await serve(answer);
    const { socket } = await dial(gateway, { perMessageDeflate: { threshold: 0 } });
    const inputs = ["hello", "hello", randomBytes(2 * MIB).toString("base64"), "ab".repeat(2 * MIB)];
    for (const input of inputs) socket.send(JSON.stringify({ type: "response.create", input }));
    socket.send('{"type":"response.create",', { fin: false });
    socket.send('"input":"parts"}');
    await gateway.call(4);
    expect(socket.extensions).toBe("permessage-deflate");
    expect(
      gateway.calls.map(({ turn }, index) => turn.request.get("input") === (inputs[index] ?? "parts")),
    ).not.toContain(false);
  });

  it("closes with 1009 on a bomb without holding its output, and on a plain frame past the limit", async () => {
    const gateway = await serve(answer, { limits: { maxMessageBytes: 16 * MIB, maxInFlightBytes: 4 * MIB } });
    for (const perMessageDeflate of [true, false]) {
      const { socket, closed } = await dial(gateway, { perMessageDeflate });
      socket.send(" ".repeat(17 * MIB));
      expect(await closed).toBe(1009);
    }
  });

  it("closes with 1007 on a message that does not inflate", async () => {
    const { wire, closed } = await dial(await serve(answer), { perMessageDeflate: true });
    wire.write(Buffer.from([0xc1, 0x82, 0, 0, 0, 0, 0xff, 0xff]));
    expect(await closed).toBe(1007);
  });

  it("reads events on either side of each change in a frame header's size", async () => {
    const empty = delta("").bytes.length;
    const texts = [125, 126, 2047, 2048, 65_535, 65_536].map((length) => "x".repeat(length - empty));
    const { socket, events } = await dial(await serve(() => of(...texts.map((text) => delta(text)), completed())));
    socket.send('{"type":"response.create"}');
    await waitFor(() => events.length > texts.length);
    expect(events.slice(0, -1).map((event) => event.delta)).toEqual(texts);
  });

  it("gets a large event in fragments of 1 MiB", async () => {
    const { socket, wire, events } = await dial(await serve(() => of(delta("x".repeat(3 * MIB)), completed())));
    const first = once(wire, "data");
    socket.send('{"type":"response.create"}');
    expect([...(await first)[0].subarray(0, 10)]).toEqual([0x01, 127, 0, 0, 0, 0, 0, 0x10, 0, 0]);
    await waitFor(() => events.length === 2);
  });

  it("is dropped when it answers no ping during a turn, unless it is uploading", async () => {
    const gateway = await serve(undefined, { timeouts: { pingMs: 100 } });
    const uploading = await dial(gateway, { autoPong: false });
    uploading.socket.send('{"type":"response.create"}');
    const trickle = setInterval(() => uploading.socket.send(" ", { fin: false }), 10);
    onTestFinished(() => clearInterval(trickle));
    const alive = await dial(gateway);
    const dead = await dial(gateway, { autoPong: false });
    for (const { socket } of [alive, dead]) socket.send('{"type":"response.create"}');
    expect(await dead.closed).toBe(1006);
    expect([uploading.socket.readyState, alive.socket.readyState]).toEqual([WebSocket.OPEN, WebSocket.OPEN]);
  });

  it("is dropped between turns when it has answered no ping for the idle time", async () => {
    const gateway = await serve(answer, { timeouts: { pingMs: 20, idleMs: 200 } });
    expect(await (await dial(gateway, { autoPong: false })).closed).toBe(1006);
  });

  it("outlasts a long tool call in a client that answers pings only while it reads", async () => {
    const gateway = await serve(undefined, { timeouts: { pingMs: 20 } });
    const busy = await dial(gateway, { autoPong: false });
    let pings = 0;
    busy.socket.on("ping", () => pings++);
    await waitFor(() => pings > 10 || busy.socket.readyState !== WebSocket.OPEN);
    expect(busy.socket.readyState).toBe(WebSocket.OPEN);
    busy.socket.send('{"type":"response.create"}');
    expect(await busy.closed).toBe(1006);
    expect(gateway.calls).toHaveLength(1);
  });

  it("opens for a library that names the gateway itself as its origin, and for no page", async () => {
    const gateway = await serve(answer);
    const origin = new URL(gateway.url).origin;
    expect((await dial(gateway, { origin })).socket.readyState).toBe(WebSocket.OPEN);
    await expect(dial(gateway, { origin: "https://app.example" })).rejects.toThrow("403");
    await expect(dial(gateway, { origin, headers: { authorization: "Basic YTpi" } })).rejects.toThrow("403");
  });

  it("gets no pong in the middle of a large event on a lane", async () => {
    const { socket, wire, events } = await dial(await serve(answer));
    socket.on("error", (error) => events.push(error));
    wire.cork();
    socket.send(JSON.stringify({ type: "response.steer", stream_id: "x", input: "x".repeat(100_000) }));
    socket.ping();
    wire.uncork();
    expect(await waitFor(() => events[0])).toMatchObject({ type: "response.steer.failed", stream_id: "x" });
  });

  it("is closed when one upload takes too long, though pongs alone never count as one", async () => {
    const gateway = await serve(answer, { timeouts: { pingMs: 50, idleMs: 200 } });
    const idle = await dial(gateway);
    const slow = await dial(gateway);
    slow.socket.send("{", { fin: false });
    expect(await slow.closed).toBe(1008);
    expect(slow.events).toMatchObject([{ status: 408 }]);
    expect(idle.socket.readyState).toBe(WebSocket.OPEN);
  });

  it("has its bytes counted while they arrive", async () => {
    const gateway = await serve(answer);
    (await dial(gateway)).socket.send(" ".repeat(MIB), { fin: false });
    await waitFor(() => gateway.endpoints.stats().inFlightBytes >= MIB);
  });

  it("has a large frame counted whole, or refused, once a sixteenth of it has come", async () => {
    const gateway = await serve(answer, { limits: { maxInFlightBytes: 32 * MIB } });
    const begin = async () => {
      const client = await dial(gateway);
      client.wire.write(Buffer.from([0x81, 0xff, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0]));
      client.wire.write(Buffer.alloc(2 * MIB));
      return client;
    };
    await begin();
    await waitFor(() => gateway.endpoints.stats().inFlightBytes === 16 * MIB);
    const second = await begin();
    expect(await second.closed).toBe(1013);
    expect(second.events).toMatchObject([{ status: 503, error: { code: "gateway_busy" } }]);
  });

  it("reads large frames and fragments intact when they follow each other with no gap", async () => {
    const gateway = await serve(answer);
    const { socket, wire } = await dial(gateway);
    const inputs = [2 * MIB, 3, MIB + 1, 4 * MIB].map((bytes) => randomBytes(bytes).toString("base64"));
    const messages = inputs.map((input) => JSON.stringify({ type: "response.create", input }));
    wire.cork();
    for (const message of messages.slice(0, 3)) socket.send(message);
    socket.send(messages[3].slice(0, 2 * MIB), { fin: false });
    socket.ping();
    socket.send(messages[3].slice(2 * MIB));
    wire.uncork();
    await gateway.call(3);
    expect(gateway.calls.map(({ turn }) => inputs.indexOf(turn.request.get("input")))).toEqual([0, 1, 2, 3]);
  });

  it("is not read while it sends frames and leaves their answers unread", async () => {
    const gateway = await serve(answer);
    const { socket, events } = await dial(gateway);
    socket.pause();
    const steer = JSON.stringify({ type: "response.steer", previous_response_id: "r", input: "x".repeat(MIB) });
    for (let count = 0; count < 40; count++) socket.send(steer);
    socket.send('{"type":"response.create"}');
    const other = await gateway.connect("websocket");
    for (let count = 0; count < 200; count++) await other.turn({});
    expect(gateway.calls).toHaveLength(200);
    socket.resume();
    await waitFor(() => events.length === 43);
  });
});
