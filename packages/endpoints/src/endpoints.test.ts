import { TurnEvent } from "@turnpike/core";
import { waitFor } from "@turnpike/testkit";
import { concat, EMPTY, of, tap, throwError } from "rxjs";
import { describe, expect, it } from "vitest";
import { answer, completed, created, delta, event, MIB, overloaded, serve, types } from "../test/harness.js";

describe.each(["websocket", "sse", "json"])("a %s client", (via) => {
  it("gets its answer, and the turn carries its bytes and only the allowed headers", async () => {
    const gateway = await serve(answer);
    const client = await gateway.connect(via, { headers: { cookie: "c", "session-id": "s" } });
    const body = `{"type":"response.create","stream":${via === "sse"},"n":12345678901234567890}`;
    const result = await client.turn(body);
    expect(result).toMatchObject({ status: 200, responseId: "resp_1", terminal: { type: "response.completed" } });
    const { turn } = gateway.calls[0];
    expect(String(turn.request.bytes())).toBe(body);
    expect(turn).toMatchObject({ client: { id: "a" }, via: via === "websocket" ? via : "http" });
    expect(turn.headers).toEqual({ "session-id": "s" });
    expect(result.headers["x-request-id"]).toEqual(via === "websocket" ? expect.stringMatching(/^req_/) : turn.id);
  });

  it("lets the handler complete after its terminal event", async () => {
    const seen = [];
    const watch = tap({ complete: () => seen.push("complete"), unsubscribe: () => seen.push("left") });
    const gateway = await serve(() => answer().pipe(watch));
    await (await gateway.connect(via)).turn({});
    expect(seen).toEqual(["complete"]);
  });

  it.each([
    ["errors", () => throwError(overloaded), 503],
    ["ends with a failed event", () => of(completed().withFailure(overloaded())), 503],
    ["completes with no terminal event", () => EMPTY, 500],
    ["returns no stream", () => undefined, 500],
  ])("gets one error with a status when the handler %s", async (_, handler, status) => {
    const gateway = await serve(handler);
    const result = await (await gateway.connect(via)).turn({});
    expect(result.status).toBe(status);
    expect(result.headers["x-request-id"]).toBe(gateway.calls[0].turn.id);
    expect(result.headers["retry-after"]).toBe(status === 503 ? "1" : undefined);
  });

  it("sees a handler's exception as a 500, which is logged without its text", async () => {
    const gateway = await serve(() => {
      throw new RangeError("SECRET\n    at SECRET:1:1");
    });
    const result = await (await gateway.connect(via)).turn({});
    expect(result.status).toBe(500);
    expect(gateway.logs).toMatchObject([{ errorClass: "RangeError" }]);
    expect(gateway.logs[0].stack[0]).toContain("endpoints.test.ts");
    expect(JSON.stringify([gateway.logs, result])).not.toContain("SECRET");
  });

  it("is refused for a wrong key, or an origin that is not listed", async () => {
    const gateway = await serve(answer, { origins: ["https://ok.example"] });
    const turnWith = async (options) => (await gateway.connect(via, options)).turn({});
    expect(await turnWith({ key: "bad" })).toMatchObject({
      status: 401,
      error: { code: "invalid_api_key" },
      headers: { "x-request-id": expect.any(String) },
    });
    expect((await turnWith({ headers: { origin: "https://other.example" } })).status).toBe(403);
    expect(gateway.calls).toEqual([]);
    expect((await turnWith({ headers: { origin: "https://ok.example" } })).status).toBe(200);
  });

  it.each(["{", "[]", '{"a":[[[[[1]]]]]}', Buffer.from([0x7b, 0xff, 0x7d])])(
    "gets 400 for %s and goes on",
    async (bad) => {
      const client = await (await serve(answer, { limits: { maxJsonDepth: 4 } })).connect(via);
      expect(await client.turn(bad)).toMatchObject({ status: 400, error: { code: "invalid_json" } });
      expect((await client.turn({})).status).toBe(200);
    },
  );

  it("cancels its turn by leaving", async () => {
    const gateway = await serve();
    const running = (await gateway.connect(via)).start({});
    const call = await gateway.call();
    expect(gateway.endpoints.stats()).toMatchObject({ connections: 1, runningTurns: 1 });
    running.abort();
    await waitFor(() => call.left);
  });

  it("is served up to the size limit and refused past it, as a reload sets it", async () => {
    const gateway = await serve(answer);
    const client = await gateway.connect(via);
    gateway.settings.limits.maxMessageBytes = 1000;
    const sized = (bytes) => '{"type":"response.create"}'.padEnd(bytes);
    expect((await client.turn(sized(1000))).status).toBe(200);
    expect(await client.turn(sized(1001))).toMatchObject(via === "websocket" ? { closeCode: 1009 } : { status: 413 });
  });

  it("is refused past the connection limit, of which the last part is kept for other clients", async () => {
    const gateway = await serve(undefined, { limits: { maxConnections: 8 } });
    const start = async (key) => (await gateway.connect(via, { key })).start({});
    for (let count = 0; count < 7; count++) await start("a");
    await gateway.call(6);
    const refused = { status: 503, error: { code: "too_many_connections" }, headers: { "retry-after": "1" } };
    expect(await (await start("a")).result).toMatchObject(refused);
    await start("b");
    await gateway.call(7);
    expect(await (await start("c")).result).toMatchObject(refused);
  });

  it("cannot take all the bytes in flight from another", async () => {
    const gateway = await serve(undefined, { limits: { maxInFlightBytes: 8 * MIB } });
    const start = async (key, mib) => (await gateway.connect(via, { key })).start({ input: "x".repeat(mib * MIB) });
    await start("a", 6.5);
    await gateway.call(0);
    expect(await (await start("a", 20)).result).toMatchObject({ status: 503, error: { code: "gateway_busy" } });
    await start("b", 0.9);
    expect((await gateway.call(1)).turn.client.id).toBe("b");
  });

  it("finishes its turn during a drain, while new turns get 503", async () => {
    const gateway = await serve();
    const idle = await gateway.connect("websocket");
    const running = (await gateway.connect(via)).start({});
    const call = await gateway.call();
    const closed = gateway.endpoints.close();
    expect(gateway.endpoints.draining).toBe(true);
    expect(await idle.socket.closed).toBe(1012);
    expect(await (await gateway.connect(via)).turn({})).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
    call.emit(created(), completed());
    expect((await running.result).terminal.type).toBe("response.completed");
    await closed;
    expect(gateway.endpoints.stats().connections).toBe(0);
  });

  it("gets a terminal failure when its turn outlasts the drain", async () => {
    const gateway = await serve(undefined, { timeouts: { drainMs: 20 } });
    const running = (await gateway.connect(via)).start({});
    const call = await gateway.call();
    call.emit(created());
    await gateway.endpoints.close();
    expect((await running.result).error.code).toBe("gateway_draining");
    expect(call.left).toBe(true);
  });
});

describe.each(["websocket", "sse"])("a streaming %s client", (via) => {
  it("gets nothing after the first terminal event", async () => {
    const gateway = await serve(() => concat(of(completed(), delta("late"), completed()), throwError(overloaded)));
    const client = await gateway.connect(via);
    for (const _ of [1, 2]) expect(types((await client.turn({})).events)).toEqual(["response.completed"]);
  });

  it("gets a failure after output in the form that its transport needs", async () => {
    const events = of(created("resp_1"), created("resp_2"), delta("a"));
    const gateway = await serve(() => concat(events, throwError(overloaded)));
    const { terminal, text } = await (await gateway.connect(via)).turn({});
    expect(text).toBe("a");
    expect(terminal).toMatchObject(
      via === "sse" ? { type: "response.failed", response: { id: "resp_2" } } : { type: "error", status: 503 },
    );
  });

  const upstreamHeaders = { "x-codex-turn-state": "t", "set-cookie": "SECRET" };
  const noisy = () =>
    of(
      TurnEvent.uploaded,
      event("keepalive"),
      event("codex.rate_limits", { plan_type: "SECRET" }),
      event("turnpike.other"),
      created(),
      event("response.metadata", { headers: upstreamHeaders }),
      event("codex.response.metadata", { headers: upstreamHeaders }),
      event("responsesapi.websocket_timing"),
      completed(),
    );

  it("sees Codex's own events only if it is Codex, and never the gateway's or an account's", async () => {
    const gateway = await serve(noisy);
    const plain = await (await gateway.connect(via)).turn({});
    expect(types(plain.events)).toEqual(["response.created", "response.completed"]);
    const codex = await (await gateway.connect(via, { headers: { originator: "codex_exec" } })).turn({});
    expect(codex.events.slice(1, -1)).toEqual([
      { type: "response.metadata", headers: { "x-codex-turn-state": "t" } },
      { type: "codex.response.metadata", headers: { "x-codex-turn-state": "t" } },
      { type: "responsesapi.websocket_timing" },
    ]);
  });

  it.each([
    ["headers", TurnEvent.ofHeaders(upstreamHeaders)],
    ["an event", event("response.metadata", { headers: upstreamHeaders })],
  ])("gets the turn state that came as %s where Codex looks for it", async (_, first) => {
    const gateway = await serve(() => of(first, created(), completed()));
    const result = await (await gateway.connect(via, { headers: { originator: "codex_exec" } })).turn({});
    expect((via === "sse" ? result : result.events[0]).headers["x-codex-turn-state"]).toBe("t");
    expect(JSON.stringify(result)).not.toContain("SECRET");
  });

  it("gets keepalives in a silent turn, but none before response.created", async () => {
    const gateway = await serve(undefined, { timeouts: { keepaliveMs: 20 } });
    const early = (await gateway.connect(via)).start({});
    const earlyCall = await gateway.call(0);
    const silent = (await gateway.connect(via)).start({});
    (await gateway.call(1)).emit(created());
    for (const _ of [1, 2, 3]) await silent.next("keepalive");
    earlyCall.emit(completed());
    expect(types((await early.result).events)).toEqual(["response.completed"]);
  });

  it("gets events of every size whole and in order", async () => {
    const overhead = delta("").bytes.length;
    const sizes = [125, 126, 2047, 2048, 65535, 65536, MIB, MIB + 1, 100, 3 * MIB];
    const texts = sizes.map((size, index) => String(index).repeat(size - overhead));
    const gateway = await serve(() => of(...texts.map(delta), completed()));
    const client = await gateway.connect(via);
    expect((await client.turn({})).text === texts.join("")).toBe(true);
    expect((await client.turn({ stream_id: "x" })).text === texts.join("")).toBe(true);
  });

  /** Offers deltas for as long as the flow allows. */
  const flood = (call) => {
    const chunk = delta("x".repeat(16_000));
    const sent = { count: 0 };
    const pump = () => {
      for (; !call.turn.flow.paused && !call.left && sent.count < 4000; sent.count++) call.emit(chunk);
      if (sent.count === 4000) call.emit(completed());
    };
    call.turn.flow.watch((paused) => paused || setImmediate(pump));
    pump();
    return sent;
  };

  it("pauses its turn while it does not read, and loses nothing", async () => {
    const gateway = await serve();
    const running = (await gateway.connect(via)).start({});
    running.pause();
    const call = await gateway.call();
    const sent = flood(call);
    await waitFor(() => call.turn.flow.paused);
    expect(sent.count).toBeLessThan(2000);
    running.resume();
    expect((await running.result).events).toHaveLength(4001);
  });

  it("is dropped when it stays stalled", async () => {
    const gateway = await serve(undefined, { timeouts: { idleMs: 200 } });
    (await gateway.connect(via)).start({}).pause();
    const call = await gateway.call();
    const sent = flood(call);
    await waitFor(() => call.left && gateway.endpoints.stats().connections === 0);
    expect(sent.count).toBeLessThan(2000);
  });
});
