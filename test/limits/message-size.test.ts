import { createServer } from "node:http";
import { Readable } from "node:stream";
import { faults, PAIRS } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { PAIR_TITLE } from "../support/pairs.js";
import { createOfSize, spawnLimited } from "./limited-gateway.js";
import { closeFrame, FRAME, frame, rawRequest, rawSocket, repeated } from "./raw-client.js";
import { KIB, MIB } from "./watched-gateway.js";

const LIMIT = 4 * MIB;
const limits = { maxMessage: "4MiB" };

function eventOfSize(bytes: number) {
  const empty = '{"type":"response.reasoning_text.delta","delta":""}';
  return empty.replace('""', `"${"x".repeat(bytes - empty.length)}"`);
}

describe.each(PAIRS)(PAIR_TITLE, ({ client: via, upstream }) => {
  it("passes a request and an event of exactly the limit, and neither with one byte more", async () => {
    const { connect, mock } = await spawnLimited({ limits: { ...limits, maxSends: 1 }, upstream });
    const client = await connect({ via });
    mock.account("a").once(faults.events([eventOfSize(LIMIT)], "firstDelta"));
    const { error, events } = await client.turn(createOfSize(LIMIT));
    expect(error).toBeUndefined();
    expect(mock.requests[0].body.input.length).toBe(JSON.parse(String(createOfSize(LIMIT))).input.length);
    expect(events.filter((event) => JSON.stringify(event).length === LIMIT)).toHaveLength(1);

    mock.account("a").once(faults.events([eventOfSize(LIMIT + 1)], "firstDelta"));
    expect((await client.turn({ input: "hi" })).error?.message).toContain("maxMessage");

    const refusal = via === "websocket" ? { closeCode: 1009 } : { status: 413, error: { code: "request_too_large" } };
    expect(await client.turn(createOfSize(LIMIT + 1))).toMatchObject(refusal);
    expect(mock.requests).toHaveLength(2);
  });
});

it("refuses a length over the default limit as soon as it is announced", async () => {
  const gateway = await spawnLimited();
  await gateway.withstand(48, async () => {
    await rawRequest(gateway, "POST", `content-length: ${256 * MIB + 1}`).receives("HTTP/1.1 413");
    const { socket, receives } = await rawSocket(gateway);
    socket.write(frame(FRAME.text, "", 256 * MIB + 1));
    await receives(closeFrame(1009));
  });
});

it("refuses a body or a message of no stated length once it passes the limit", async () => {
  const gateway = await spawnLimited({ limits });
  const piece = "x".repeat(64 * KIB);
  await gateway.withstand(96, async () => {
    const post = rawRequest(gateway, "POST", "transfer-encoding: chunked");
    await post.pour(Buffer.from(`10000\r\n${piece}\r\n`), 4096);
    await post.receives("HTTP/1.1 413");
    const { socket, pour, receives } = await rawSocket(gateway);
    socket.write(frame(FRAME.first, piece));
    await pour(frame(FRAME.more, piece), 4096);
    await receives(closeFrame(1009));
  });
});

it("spends no more on a body that comes a byte a chunk", async () => {
  const gateway = await spawnLimited();
  const body = createOfSize(1.5 * MIB);
  await gateway.withstand(96, async () => {
    const { socket, receives } = rawRequest(gateway, "POST", "transfer-encoding: chunked");
    socket.write(`${String(body).replace(/./g, "1\r\n$&\r\n")}0\r\n\r\n`);
    await receives("response.completed");
  });
  expect(gateway.mock.account("a").requests[0].body.input === JSON.parse(String(body)).input).toBe(true);
});

it("takes a message in as many fragments as 4 KiB ones make of 256 MiB, and refuses them without end", async () => {
  const gateway = await spawnLimited();
  await gateway.withstand(128, async () => {
    const { socket, pour, receives } = await rawSocket(gateway);
    socket.write(frame(FRAME.first, createOfSize(100)));
    socket.write(repeated(frame(FRAME.more, " "), 65_536));
    socket.write(frame(FRAME.last, ""));
    await receives("response.completed");
    socket.write(frame(FRAME.first, "{"));
    await pour(repeated(frame(FRAME.more, " "), 10_000), 1000);
    await receives(closeFrame(1008));
  });
});

it("holds an open socket to the limit that its handshake named, or a lower one", async () => {
  const { connect, reload, config } = await spawnLimited({ limits });
  const [first, second] = [await connect(), await connect()];
  expect(first.socket?.headers["x-codex-websocket-max-message-bytes"]).toBe(String(LIMIT));
  await reload({ ...config, limits: { maxMessage: "8MiB" } });
  expect((await first.turn(createOfSize(LIMIT + 1))).closeCode).toBe(1009);
  expect((await (await connect()).turn(createOfSize(LIMIT + 1))).error).toBeUndefined();
  await reload({ ...config, limits: { maxMessage: "1MiB" } });
  expect((await second.turn(createOfSize(MIB + 1))).closeCode).toBe(1009);
});

it.each([
  ["one line", "x".repeat(64 * KIB)],
  ["tiny lines", "\ndata:".repeat(8 * KIB)],
])("gives up on an upstream's endless event of %s", async (_, piece) => {
  function* endless() {
    yield 'data: {"type":"response.output_text.delta","delta":"';
    for (;;) yield piece;
  }
  const server = createServer((_request, response) => Readable.from(endless()).pipe(response));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const account = { id: "a", baseUrl: `http://127.0.0.1:${server.address().port}/v1` };
  const gateway = await spawnLimited({ limits: { ...limits, maxSends: 1 }, account });
  await gateway.withstand(96, async () => {
    const { status, error } = await (await gateway.connect({ via: "sse" })).turn({ input: "hi" });
    expect([status, error?.message]).toEqual([502, expect.stringContaining("maxMessage")]);
  });
});
