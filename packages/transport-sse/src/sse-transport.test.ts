import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { CREATE, DEFAULT_LIMITS } from "@turnpike/core";
import { collect, fakeAccount, faults, routedTurnFor, startMockUpstream, waitFor, watch } from "@turnpike/testkit";
import { takeWhile } from "rxjs";
import { Agent } from "undici";
import { describe, expect, it, onTestFinished } from "vitest";
import { sendOverSse } from "./index.js";

const COMPLETED = '{"type":"response.completed","response":{"id":"r"}}';
const MODELS = { kind: "models", method: "GET", path: "/models?x=1", streams: false };

function transport(limits = {}) {
  const agent = new Agent({ connections: 1 });
  onTestFinished(() => agent.destroy());
  return sendOverSse({ dispatcherFor: () => agent, limits: { ...DEFAULT_LIMITS, ...limits } });
}

/** An upstream that answers as the mock never would. */
async function serve(answer) {
  const sockets = [];
  const server = createServer((request, response) => answer(response, request));
  server.on("connection", (socket) => sockets.push(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const account = fakeAccount("a", { baseUrl: `http://127.0.0.1:${server.address().port}/v1` });
  return { sockets, turn: (details, body) => routedTurnFor(body, { account, ...details }) };
}

async function mocked(changes) {
  const mock = await startMockUpstream();
  onTestFinished(() => mock.close());
  const a = mock.account("a");
  return { a, account: fakeAccount("a", { baseUrl: a.baseUrl, ...changes }) };
}

async function eventsFor(body, details) {
  const { turn } = await serve((response) => response.end(body));
  return (await collect(transport()(turn(details)))).slice(2);
}

describe("sendOverSse's connections", () => {
  it("keeps the connection when the subscriber leaves on the terminal event, and notes its reuse", async () => {
    const open = [];
    const { sockets, turn } = await serve((response) => {
      open.push(response.setHeader("x-request-id", "up_1"));
      response.write(`data: ${COMPLETED}\n\n`);
    });
    const send = transport();
    for (const socket of ["new", "reused"]) {
      const next = turn();
      next.record.beginAttempt("a");
      await collect(send(next).pipe(takeWhile(({ kind }) => kind !== "terminal")));
      open.pop().end("data: [DONE]\n\n");
      expect(next.record.attempts).toMatchObject([
        { transport: "sse", socket, credentials: "key-of-a", upstreamRequestId: "up_1" },
      ]);
    }
    expect(sockets).toHaveLength(1);
  });

  it("drops a connection whose body never ends after the terminal event", async () => {
    const { sockets, turn } = await serve((response) => response.write(`data: ${COMPLETED}\n\n`));
    expect((await collect(transport()(turn()))).at(-1).type).toBe("response.completed");
    await waitFor(() => sockets[0].destroyed);
  });

  it("does not call a reset after the upload a failure to connect", async () => {
    const { a, account } = await mocked();
    a.once(faults.reset());
    const result = collect(transport()(routedTurnFor({}, { account })));
    await expect(result).rejects.toMatchObject({ blame: "socket", phase: "response" });
  });

  it("reports no end of a large upload that the upstream has not read", async () => {
    const requests = [];
    const { turn } = await serve((_response, request) => requests.push(request));
    const running = watch(transport()(turn({}, { input: "x".repeat(34 * 2 ** 20) })));
    await waitFor(() => requests[0]);
    expect(running.types).toEqual([]);
    requests[0].socket.resetAndDestroy();
    await running.ended;
    expect(running.failure).toMatchObject({ blame: "socket", phase: "upload" });
  });

  it.each([
    ["stalls", (response) => response.write("{")],
    ["is huge", (response) => response.write("x".repeat(2 ** 20))],
    ["breaks", (response) => response.write("{", () => response.destroy())],
  ])("goes by a refusal's status when its body %s", async (_how, finish) => {
    const { turn } = await serve((response) => finish(response.writeHead(429, { "retry-after": "7" })));
    await expect(collect(transport()(turn()))).rejects.toMatchObject({ reason: "rate_limited", retryAfterMs: 7000 });
  });
});

describe("sendOverSse's requests", () => {
  it.each([
    [1000, true, undefined],
    [50_000, true, "zstd"],
    [3_000_000, true, "zstd"],
    [3_000_000, false, undefined],
  ])("delivers %i bytes with zstd %s as %s", async (bytes, zstd, coding) => {
    const { a, account } = await mocked({ zstd });
    const input = randomBytes(bytes / 2).toString("hex");
    await collect(transport()(routedTurnFor({ input }, { account })));
    expect(a.requests[0].headers["content-encoding"]).toBe(coding);
    expect(a.requests[0].body.input === input).toBe(true);
  });

  it("serves calls that do not stream with one reply", async () => {
    const { a, account } = await mocked();
    const send = transport();
    const last = async (call, body) => (await collect(send(routedTurnFor(body, { account, call })))).at(-1);
    expect((await last(MODELS)).get("data")).toMatchObject([{ id: "mock-model" }]);
    const { responseId } = await last({ ...CREATE, streams: false }, { background: true });
    const path = `/responses/${responseId}/cancel`;
    expect((await last({ kind: "cancel", method: "POST", path, streams: false })).responseId).toBe(responseId);
    expect(a.calls.map(({ path, raw }) => [path, raw.length])).toEqual([
      ["/v1/models?x=1", 0],
      [`/v1${path}`, 0],
    ]);
  });
});

describe("sendOverSse on compatible upstreams", () => {
  it("reads CRLF, comments, empty and multi-line data, and a last event with no blank line", async () => {
    const events = await eventsFor(
      `: hi\r\n\r\ndata:\r\n\r\ndata: {"n":1,\r\ndata:"type":"x"}\r\n\r\ndata: ${COMPLETED}`,
    );
    expect(events.map(({ bytes }) => String(bytes))).toEqual(['{"n":1, "type":"x"}', COMPLETED]);
  });

  it("drops a last event that is cut short", async () => {
    expect(await eventsFor(`data: ${COMPLETED.slice(0, -3)}`)).toEqual([]);
  });

  it("ends at [DONE], though the body stays open", async () => {
    const { turn } = await serve((response) => response.write('data: {"type":"x"}\n\ndata: [DONE]\n\n'));
    expect((await collect(transport()(turn()))).at(-1).type).toBe("x");
  });

  it("turns a whole response into the events that clients read", async () => {
    const item = { id: "m", type: "message", content: [{ type: "output_text", text: "Hi" }] };
    const response = { id: "r", status: "completed", output: [item] };
    const events = (await eventsFor(JSON.stringify(response, null, 2))).map(({ fields }) => fields.toJSON());
    expect(events[0]).toMatchObject({ type: "response.created", response: { id: "r", output: [] } });
    expect(events.flatMap(({ delta }) => delta ?? [])).toEqual(["Hi"]);
    expect(events.slice(-2)).toMatchObject([
      { type: "response.output_item.done", item },
      { type: "response.completed", response },
    ]);
  });

  it.each(['{"error":{"code":"slow_down"}}', 'data: {"error":{"code":"slow_down"}}\n\n'])(
    "emits %j as an error",
    async (body) => {
      const events = await eventsFor(body);
      expect(events.map((event) => [event.type, event.get("error")])).toEqual([["error", { code: "slow_down" }]]);
    },
  );

  it.each([
    ["other JSON", '{"choices":[]}', {}],
    ["bytes that are not UTF-8", Buffer.from('data: {"type":"x","delta":"\xff"}\n\n', "latin1"), {}],
    ["a page in place of a reply", "<html>", { call: MODELS }],
  ])("blames the upstream for %s", async (_what, body, details) => {
    await expect(eventsFor(body, details)).rejects.toMatchObject({ blame: "upstream", reason: "protocol" });
  });

  it("passes on an 8 MiB event", async () => {
    const data = JSON.stringify({ type: "x", delta: randomBytes(4 * 2 ** 20).toString("hex") });
    const [event] = await eventsFor(`data: ${data}\n\n`);
    expect(String(event.bytes) === data).toBe(true);
  });

  it.each([
    ["an event", "data: {", {}],
    ["a reply", "{", { call: MODELS }],
  ])("refuses %s over the limit before its end", async (_what, start, details) => {
    const { sockets, turn } = await serve((response) => response.write(start + " ".repeat(2000)));
    const result = collect(transport({ maxMessageBytes: 1000 })(turn(details)));
    await expect(result).rejects.toMatchObject({ blame: "upstream", reason: "protocol" });
    await waitFor(() => sockets[0].destroyed);
  });
});
