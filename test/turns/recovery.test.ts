import { fromOperator } from "@turnpike/core";
import { createGate, errors, faults, PAIRS, waitFor } from "@turnpike/testkit";
import { NEVER, retry } from "rxjs";
import { describe, expect, it } from "vitest";
import { startGateway, startMock } from "../support/index.js";
import { accountsOf, countOf, endingsOf, PAIR_TITLE } from "../support/pairs.js";
import { useSteadyClock } from "../support/steady-clock.js";

const HI = { input: "hi" };
const TOOL_CALL = faults.answer({ toolCalls: [{ name: "deploy" }] });

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = async (options = {}) => {
    const gateway = await startGateway({ accounts: ["a", "b", "c"], pair, ...options });
    const states = () => gateway.gateway.pool.status().map(({ state }) => state);
    return { ...gateway, states, client: await gateway.connect({ headers: { "session-id": "s" } }) };
  };

  it("completes on c after resets on a and b, and keeps the session there", async () => {
    const { a, b, mock, client, gateway } = await start();
    a.once(faults.reset());
    b.once(faults.reset());
    expect((await client.turn(HI)).text).toBe("Hello from c.");
    for (const id of ["a", "b"]) gateway.pool.clearCooldown(id);
    expect((await client.turn(HI)).text).toBe("Hello from c.");
    expect(accountsOf(mock.requests)).toEqual(["a", "b", "c", "c"]);
  });

  it.each([
    ["a reset", faults.reset("preamble")],
    ["a clean close", faults.close("preamble")],
    ["an error event", faults.error(errors.serverError(), { after: "preamble" })],
    ["a flat error", faults.error(errors.rateLimited(60), { after: "preamble", as: "flat" })],
    ["a failed response", faults.error(errors.serverError(), { after: "preamble", as: "failed" })],
    ["text that is no JSON", faults.events(["<html>"], "preamble")],
  ])("replays %s in the preamble with one response.created", async (_name, fault) => {
    const { a, b, client } = await start();
    a.once(fault);
    const result = await client.turn(HI);
    expect(result.text).toBe("Hello from b.");
    expect(result.events.filter(({ type }) => type === "response.created").map(({ response }) => response.id)).toEqual([
      b.requests[0].responseId,
    ]);
    expect(endingsOf(result)).toEqual(["response.completed"]);
  });

  it.each([
    ["a reset", faults.reset("toolCallDone")],
    ["a clean close", faults.close("toolCallDone")],
    ["a spent account", faults.error(errors.spent(), { after: "toolCallDone" })],
  ])("surfaces %s after output once, in a form that the client retries", async (_name, fault) => {
    const { a, mock, client } = await start();
    const seen = createGate();
    a.once([TOOL_CALL, faults.hold(seen, "toolCallDone"), fault]);
    const turn = client.start(HI);
    await turn.next("response.output_item.done");
    seen.release();
    const result = await turn.result;
    expect(endingsOf(result)).toEqual([pair.client === "websocket" ? "error" : "response.failed"]);
    expect(result.error.code).toBe("server_error");
    expect(result.status).toBe(pair.client === "websocket" ? 502 : 200);
    expect(result.output).toHaveLength(1);
    expect(mock.requests).toHaveLength(1);
  });

  it.each(["policies", "accountPolicies"])("sends nothing again after output with retry() in %s", async (place) => {
    const { a, mock, client } = await start({ [place]: [fromOperator(retry())] });
    a.once([TOOL_CALL, faults.close("toolCallDone")]);
    const result = await client.turn(HI);
    expect(endingsOf(result)).toHaveLength(1);
    expect(result.error.code).toBe("server_error");
    expect(mock.requests).toHaveLength(1);
  });

  it("does not let retry() spin on a pool that calls no upstream", async () => {
    const { client, mock } = await start({
      accounts: [{ id: "a", disabled: true }],
      policies: [fromOperator(retry())],
    });
    expect(await client.turn(HI)).toMatchObject({ status: 503, error: { code: "no_account_available" } });
    expect(mock.requests).toEqual([]);
  });

  it("uses the pool again only once all were tried, stops at 8 sends, and lists each cause", async () => {
    const { a, b, c, mock, client } = await start();
    for (const account of [a, b, c]) account.always(faults.error(errors.serverError()));
    const { status, error } = await client.turn(HI);
    expect(accountsOf(mock.requests).join("")).toBe("abcabcab");
    expect([status, error.code]).toEqual([502, "upstream_error"]);
    expect(error.message.match(/[abc] over \w+: server_error 500/g)).toHaveLength(8);
  });

  it("saves a turn on a lone account that fails twice", async () => {
    const { a, client } = await start({ accounts: ["a"] });
    a.times(2, faults.error(errors.overloaded()));
    expect((await client.turn(HI)).text).toBe("Hello from a.");
  });

  it("does not multiply load in an outage", async () => {
    const { a, connect } = await start({ accounts: ["a"] });
    a.always(faults.error(errors.serverError()));
    const results = await Promise.all(Array.from({ length: 100 }, async () => (await connect()).turn(HI)));
    expect(new Set(results.map(({ status }) => status))).toEqual(new Set([502]));
    expect(a.requests.length).toBeLessThan(170);
  });

  it("tries no other account for the client's own error, and holds nothing against this one", async () => {
    const { a, mock, client, states } = await start();
    a.once(faults.error(errors.contextTooLong()));
    expect(await client.turn(HI)).toMatchObject({
      status: 400,
      error: { code: "context_length_exceeded", param: "input" },
    });
    a.once(faults.error(errors.contextTooLong(), { after: "preamble", as: "failed" }));
    expect((await client.turn(HI)).terminal).toMatchObject({
      type: "response.failed",
      response: { error: { code: "context_length_exceeded" } },
    });
    expect(accountsOf(mock.requests)).toEqual(["a", "a"]);
    expect(states()).toEqual(["ready", "ready", "ready"]);
  });

  it("passes response.incomplete on without a retry or a penalty", async () => {
    const { a, mock, client, states } = await start();
    a.once(faults.answer({ text: "Half", incomplete: "max_output_tokens" }));
    expect(endingsOf(await client.turn(HI))).toEqual(["response.incomplete"]);
    expect(mock.requests).toHaveLength(1);
    expect(states()[0]).toBe("ready");
  });

  it.each([
    [401, errors.unauthorized(), "disabled"],
    [403, { status: 403, code: "unsupported_country_region_territory" }, "cooling"],
    [403, { status: 403, code: "account_deactivated" }, "disabled"],
  ])("turns an upstream's %i into a 502 that names the account", async (_status, refusal, state) => {
    const { a, client, states } = await start({ accounts: ["a"] });
    a.always(faults.error(refusal));
    const { status, error } = await client.turn(HI);
    expect(status).toBe(502);
    expect(error.message).toContain('"a"');
    expect(error.message).not.toContain("Incorrect API key");
    expect([a.requests.length, states()[0]]).toEqual([1, state]);
  });

  it("puts a cooling account last, and still uses it when it is all that is left", async () => {
    const { a, b, connect, gateway } = await start({ accounts: ["a", "b"] });
    const ask = async (input) => (await (await connect()).turn({ input })).text;
    a.once(faults.error(errors.serverError()));
    await ask("one");
    expect(await ask("two")).toBe("Hello from b.");
    b.once(faults.error(errors.spent()));
    expect(await ask("three")).toBe("Hello from a.");
    expect(gateway.pool.status().map(({ state }) => state)).toEqual(["ready", "spent"]);
  });

  it("tries a disabled account again on reload", async () => {
    const { a, client, reload } = await start({ accounts: ["a"] });
    a.once(faults.error(errors.unauthorized()));
    expect((await client.turn(HI)).status).toBe(502);
    expect((await client.turn(HI)).status).toBe(502);
    expect(a.requests).toHaveLength(1);
    await reload({});
    expect((await client.turn(HI)).text).toBe("Hello from a.");
  });

  it("waits out a short rate limit, and answers a long one with retry-after", async () => {
    const { a, client, summary } = await start({ accounts: ["a"] });
    a.once(faults.error(errors.rateLimited(1)));
    expect((await client.turn(HI)).text).toBe("Hello from a.");
    const [first, second] = (await summary()).attempts;
    expect(second.startedAt - first.endedAt).toBeGreaterThanOrEqual(990);
    a.once(faults.error(errors.rateLimited(120)));
    const { status, headers, error } = await client.turn(HI);
    expect([status, error.code]).toEqual([429, "rate_limit_exceeded"]);
    expect(Number(headers["retry-after"])).toBeGreaterThan(100);
  });

  it("blames the route for a refused connection: 503, no cooldown and no latch", async () => {
    const gone = await startMock();
    const { baseUrl } = gone.account("a");
    await gone.close();
    const { client, states } = await start({ accounts: [{ id: "a", baseUrl }], limits: { maxSends: 2 } });
    const { status, headers, error } = await client.turn(HI);
    expect([status, error.code, headers["retry-after"]]).toEqual([503, "upstream_unreachable", "1"]);
    expect(states()).toEqual(["ready"]);
    const back = await startMock({ port: gone.port });
    back.account("a");
    await client.turn(HI);
    expect(back.requests.map(({ transport }) => transport)).toEqual([pair.upstream]);
  });

  it("lets go of the preamble after the keepalive time, and can still replay", async () => {
    const { a, client } = await start({ timeouts: { keepalive: "100ms" } });
    const gate = createGate();
    a.once([faults.hold(gate, "preamble"), faults.close("preamble")]);
    const turn = client.start(HI);
    await turn.next("keepalive");
    gate.release();
    const result = await turn.result;
    expect(result.events[0].type).toBe("response.created");
    expect([countOf(result, "response.created"), result.text]).toEqual([2, "Hello from b."]);
  });

  it("ends a stream that has begun on an overloaded pool in a form that Codex retries", async () => {
    const { a, client } = await start({ accounts: ["a"], limits: { maxSends: 1 }, timeouts: { keepalive: "20ms" } });
    const seen = createGate();
    a.once([faults.hold(seen, "preamble"), faults.error(errors.overloaded(), { after: "preamble" })]);
    const turn = client.start(HI);
    await turn.next("response.created");
    seen.release();
    expect((await turn.result).terminal).toMatchObject(
      pair.client === "websocket"
        ? { status: 503, headers: { "retry-after": "1" } }
        : { response: { error: { code: "server_error" } } },
    );
  });

  it("lets go of the preamble after 16 events", async () => {
    const { a, client } = await start();
    a.once([faults.events(Array(20).fill({ type: "response.in_progress" }), "preamble"), faults.close("preamble")]);
    const result = await client.turn(HI);
    expect([countOf(result, "response.created"), result.text]).toEqual([2, "Hello from b."]);
  });

  it("moves on from an account that sends no first event", async () => {
    useSteadyClock();
    const { a, client } = await start({ timeouts: { firstEvent: "1s" } });
    a.once(faults.stall());
    expect((await client.turn(HI)).text).toBe("Hello from b.");
    await waitFor(() => a.requests[0].cancelled);
  });

  it("ends a stream that goes idle after output", async () => {
    useSteadyClock();
    const { a, mock, client } = await start({ timeouts: { idle: "1s" } });
    a.once(faults.stall("firstDelta"));
    expect((await client.turn(HI)).error.message).toContain("timeouts.idle");
    expect(mock.requests).toHaveLength(1);
  });

  it("bounds a stream that never goes idle by the deadline", async () => {
    useSteadyClock();
    const { a, client } = await start({ timeouts: { turn: "1s" } });
    a.once(faults.answer({ deltas: { count: 10_000, bytes: 1 }, paceMs: 20 }));
    const result = await client.turn(HI);
    expect(endingsOf(result)).toHaveLength(1);
    expect(result.error.message).toContain("timeouts.turn");
    await waitFor(() => a.requests[0].cancelled);
  });

  it("bounds a policy's own endless wait by the deadline", async () => {
    const { client } = await start({ timeouts: { turn: "200ms" }, policies: [() => () => NEVER] });
    expect((await client.turn(HI)).status).toBe(504);
  });

  it.each(["request", "firstDelta"])("cancels the upstream when the client leaves after the %s", async (point) => {
    const { a, mock, client, summary, gateway } = await start();
    a.once(faults.stall(point));
    const turn = client.start(HI);
    await (point === "request" ? mock.waitForRequest() : turn.next("response.output_text.delta"));
    turn.abort();
    await waitFor(() => a.requests[0].cancelled);
    expect(await summary()).toMatchObject({ outcome: "cancelled", estimated: true });
    expect((await summary()).tokens.total).toBeGreaterThan(0);
    expect(gateway.pool.status()[0]).toMatchObject({ inFlight: 0, state: "ready" });
  });
});
