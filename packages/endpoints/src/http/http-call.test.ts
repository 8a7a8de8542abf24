import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { TurnEvent } from "@turnpike/core";
import { waitFor } from "@turnpike/testkit";
import OpenAI from "openai";
import { concat, of, throwError } from "rxjs";
import { describe, expect, it } from "vitest";
import { answer, completed, created, event, overloaded, serve } from "../../test/harness.js";

const reply = () => of(TurnEvent.ofReply(Buffer.from('{"ok": 1}')));
const post = (body) => ({ method: "POST", body: JSON.stringify(body) });

describe("routes", () => {
  it.each(["/v1", "", "/v1/codex"])("serves responses under the prefix '%s'", async (prefix) => {
    const gateway = await serve(answer);
    for (const via of ["websocket", "sse"]) {
      const client = await gateway.connect(via, { url: `http://127.0.0.1:${gateway.port}${prefix}/responses` });
      expect((await client.turn({})).text).toBe("hi");
    }
  });

  it.each([
    ["GET /v1/models?client_version=1.2&api-key=k", { kind: "models", path: "/models?client_version=1.2" }],
    ["POST /v1/responses/compact", { kind: "compact", path: "/responses/compact" }],
    ["GET /v1/responses/r_1?stream=false", { kind: "retrieve", path: "/responses/r_1", responseId: "r_1" }],
    ["DELETE /v1/responses/r_1", { kind: "delete", path: "/responses/r_1", responseId: "r_1" }],
    ["POST /v1/responses/r_1/cancel", { kind: "cancel", path: "/responses/r_1/cancel", responseId: "r_1" }],
    [
      "GET /v1/responses/r_1/input_items?include[]=a&after=%0d%0a/..",
      { kind: "input_items", path: "/responses/r_1/input_items?include%5B%5D=a&after=%0D%0A%2F..", responseId: "r_1" },
    ],
  ])("turns %s into a call and gives its reply as it is", async (line, call) => {
    const [method, path] = line.split(" ");
    const gateway = await serve(reply);
    const response = await gateway.fetch(path, { method, body: call.kind === "compact" ? "{}" : undefined });
    expect(await response.text()).toBe('{"ok": 1}');
    expect(gateway.calls[0].turn.call).toEqual({ ...call, method, streams: false });
  });

  it("streams a stored response, and names it in a failure", async () => {
    const gateway = await serve(() => concat(of(event("response.in_progress")), throwError(overloaded)));
    const body = await (await gateway.fetch("/v1/responses/r_1?starting_after=3&stream=true")).text();
    expect(gateway.calls[0].turn.call).toMatchObject({
      path: "/responses/r_1?starting_after=3&stream=true",
      streams: true,
    });
    expect(body).toContain('{"type":"response.failed","response":{"id":"r_1"');
  });

  it("asks for a JSON reply only for a background create that does not stream", async () => {
    const gateway = await serve((turn) => (turn.call.streams ? answer() : reply()));
    for (const body of [{ background: true }, { background: true, stream: true }, {}]) {
      expect((await gateway.fetch("/v1/responses", post(body))).status).toBe(200);
    }
    expect(gateway.calls.map(({ turn }) => turn.call.streams)).toEqual([false, true, true]);
  });

  it.each(["/v1/nope", "/v1/responses/..%2Ffiles", "/v1/responses/a.b", "/v1/responses/a/b"])(
    "has no %s",
    async (path) => {
      const response = await (await serve(reply)).fetch(path);
      expect([response.status, (await response.json()).error.code]).toEqual([404, "not_found"]);
    },
  );

  it("names the methods that a path takes", async () => {
    const response = await (await serve(reply)).fetch("/v1/responses/r_1", { method: "PUT" });
    expect([response.status, response.headers.get("allow")]).toEqual([405, "GET, DELETE"]);
  });

  it("gives a listed origin a preflight without a key, and lets it read errors", async () => {
    const origin = "https://ok.example";
    const gateway = await serve(reply, { origins: [origin] });
    const headers = { origin, authorization: "Bearer bad", "access-control-request-headers": "x-a" };
    const preflight = await gateway.fetch("/v1/responses", { method: "OPTIONS", headers });
    expect([preflight.status, preflight.headers.get("access-control-allow-headers")]).toEqual([204, "x-a"]);
    const refused = await gateway.fetch("/v1/models", { headers });
    expect([refused.status, refused.headers.get("access-control-allow-origin")]).toEqual([401, origin]);
  });
});

describe("replies", () => {
  it("keeps line breaks in an event or its type from breaking the stream", async () => {
    const pretty = TurnEvent.fromBytes(Buffer.from('{\r\n"type":"a"\n\n}'));
    const gateway = await serve(() => of(pretty, event("b\n\ndata: x"), completed()));
    const body = await (await gateway.fetch("/v1/responses", post({ stream: true }))).text();
    expect(body.split("\n\n").slice(0, 2)).toEqual([
      'event: a\ndata: {  "type":"a"  }',
      'event: b\\n\\ndata: x\ndata: {"type":"b\\n\\ndata: x"}',
    ]);
  });

  it("gives a client that does not stream a status for a failure after output", async () => {
    const gateway = await serve(() => concat(of(created()), throwError(overloaded)));
    expect((await gateway.fetch("/v1/responses", post({}))).status).toBe(503);
  });

  it("works with the SDK, whose stream helper survives keepalives", async () => {
    const gateway = await serve(undefined, { timeouts: { keepaliveMs: 20 } });
    const sdk = new OpenAI({ baseURL: gateway.url, apiKey: "a", maxRetries: 0 });
    const stream = sdk.responses.stream({ model: "m", input: "hi" });
    const call = await gateway.call();
    stream.on("event", ({ type }) => type === "keepalive" && call.emit(completed()));
    call.emit(event("response.metadata", { headers: {} }), created());
    expect((await stream.finalResponse()).id).toBe("resp_1");
    const plain = sdk.responses.create({ model: "m", input: "hi" }).then(({ id }) => id);
    (await gateway.call(1)).emit(created("resp_2"), completed("resp_2"));
    expect(await plain).toBe("resp_2");
  });

  it("keeps pipelined replies apart, and frees a call whose connection went while it waited", async () => {
    const gateway = await serve();
    const socket = connect(gateway.port, "127.0.0.1");
    let received = "";
    socket.on("data", (chunk) => (received += chunk));
    const request =
      'POST /v1/responses HTTP/1.1\r\nhost: x\r\nauthorization: Bearer a\r\ncontent-length: 15\r\n\r\n{"stream":true}';
    socket.write(request.repeat(4));
    const last = await gateway.call(3);
    gateway.calls[1].emit(created("second"), completed("second"));
    gateway.calls[0].emit(created("first"), completed("first"));
    await waitFor(() => received.match(/response.completed\n/g)?.length === 2);
    expect(received.match(/first|second/g)).toEqual(["first", "first", "second", "second"]);
    socket.destroy();
    await waitFor(() => last.left);
  });
});

describe("uploads", () => {
  const upload = (port, length, start, key = "a") => {
    const socket = connect(port, "127.0.0.1");
    const head = `authorization: Bearer ${key}\r\nconnection: close\r\ncontent-length: ${length}`;
    socket.write(`POST /v1/responses HTTP/1.1\r\nhost: x\r\n${head}\r\n\r\n${start}`);
    return socket;
  };

  it("refuses by the key or the stated length before any body comes", async () => {
    const { port } = await serve(answer);
    expect(await text(upload(port, 2 ** 30, ""))).toMatch(/^HTTP\/1.1 413/);
    expect(await text(upload(port, 10, "", "bad"))).toMatch(/^HTTP\/1.1 401/);
  });

  it("gives up on an upload that takes too long", async () => {
    const { port } = await serve(answer, { timeouts: { idleMs: 50 } });
    expect(await text(upload(port, 10, "{"))).toMatch(/^HTTP\/1.1 408/);
  });

  it("counts the bytes that have come, not those that were announced, until the client leaves", async () => {
    const { port, endpoints } = await serve(answer);
    const socket = upload(port, 1e8, "12345");
    await waitFor(() => endpoints.stats().inFlightBytes === 5);
    socket.destroy();
    await waitFor(() => endpoints.stats().inFlightBytes === 0);
  });

  it("stops a body of no stated length at the limit", async () => {
    const gateway = await serve(answer, { limits: { maxMessageBytes: 1000 } });
    const body = new Blob([" ".repeat(2000)]).stream();
    expect((await gateway.fetch("/v1/responses", { method: "POST", body, duplex: "half" })).status).toBe(413);
  });
});
