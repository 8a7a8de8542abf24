import { randomBytes } from "node:crypto";
import { faults, PAIRS, TEST_CA, waitFor } from "@turnpike/testkit";
import OpenAI from "openai";
import { describe, expect, it } from "vitest";
import { scratchDir, startGateway } from "../support/index.js";
import { countOf, PAIR_TITLE } from "../support/pairs.js";
import { useSteadyClock } from "../support/steady-clock.js";

const TURN_STATE = "x-codex-turn-state";
const CODEX = { originator: "codex_exec" };

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it("lets no cookie, forwarding header, organisation or key cross", async () => {
    const headers = {
      "set-cookie": "id=1",
      "openai-organization": "org-of-a",
      "x-codex-primary-used-percent": "12",
      "openai-model": "m",
    };
    const { a, connect, key } = await startGateway({ pair, mock: { headers } });
    a.once(faults.headers(headers));
    const sent = { "x-forwarded-for": "192.0.2.1", cookie: "me=1", "openai-organization": "org-of-client", ...CODEX };
    const result = await (await connect({ headers: sent })).turn({ input: "hi" });
    expect(result.text).toBe("Hello from a.");
    expect(a.requests[0].headers).toMatchObject({ originator: "codex_exec", authorization: `Bearer ${a.apiKey}` });
    expect(JSON.stringify(a.requests[0].headers)).not.toMatch(new RegExp(`192.0.2.1|me=1|org-of-client|${key}`));
    expect(JSON.stringify(result)).not.toMatch(/id=1|org-of-a|used-percent|sk-mock/);
  });

  it("passes an unknown field's large number on digit for digit", async () => {
    const { a, connect } = await startGateway({ pair, mock: { allowParameters: ["novel"] } });
    const own = pair.client === "websocket" ? '"type":"response.create"' : '"stream":true';
    await (await connect()).turn(
      `{"model":"m", "novel": {"n": 12345678901234567890, "f": 1.50}, "input":"hi", ${own}}`,
    );
    expect(String(a.requests[0].raw)).toContain('"novel": {"n": 12345678901234567890, "f": 1.50}');
  });

  it("takes an answer that is nested as deep as a request may be", async () => {
    const { a, connect } = await startGateway({ pair });
    const parameters = JSON.parse(`${"[".repeat(253)}${"]".repeat(253)}`);
    a.once(faults.answer({ items: [{ type: "mcp_list_tools", parameters }] }));
    expect((await (await connect()).turn({ input: "hi" })).terminal.type).toBe("response.completed");
  });

  it("ends a turn on response.done, as the ending that its status names", async () => {
    const { a, connect } = await startGateway({ pair });
    const done = { type: "response.done", response: { id: "resp_1", status: "completed" } };
    a.once([faults.events([done], "firstDelta"), faults.stall("firstDelta")]);
    expect((await (await connect()).turn({ input: "hi" })).terminal.type).toBe("response.completed");
  });

  it("fills an empty terminal output for a streaming client", async () => {
    const { a, connect } = await startGateway({ pair });
    a.once(faults.answer({ text: "Done.", toolCalls: [{ name: "ls" }], emptyTerminalOutput: true }));
    const { terminal, output } = await (await connect()).turn({ input: "hi" });
    expect(output).toHaveLength(2);
    expect(terminal.response.output).toEqual(output);
  });

  it("gives Codex its turn state, and sends it back to the account that issued it alone", async () => {
    const { a, b, connect } = await startGateway({ pair, accounts: ["a", "b"] });
    a.once(faults.headers({ [TURN_STATE]: "state-of-a" }));
    const client = await connect({ headers: { ...CODEX, "session-id": "s" } });
    const first = await client.turn({ input: "hi" });
    const metadata = first.events.find(({ type }) => type === "response.metadata");
    expect((pair.client === "websocket" ? metadata : first).headers[TURN_STATE]).toBe("state-of-a");

    const echo = { [TURN_STATE]: "state-of-a" };
    a.always(faults.close());
    await (pair.client === "websocket"
      ? client.turn({ input: "more", client_metadata: echo })
      : client.turn({ input: "more" }, echo));
    const { headers, body } = a.requests[1];
    expect(pair.upstream === "websocket" ? body.client_metadata : headers).toMatchObject(echo);
    expect(JSON.stringify([b.requests[0].headers, b.requests[0].body])).not.toContain("state-of-a");
  });

  it("carries 34 MiB of inline images in one message", async () => {
    const { a, connect } = await startGateway({ pair });
    const image = () => ({
      type: "input_image",
      image_url: `data:image/png;base64,${randomBytes(12.75 * 2 ** 20).toString("base64")}`,
    });
    const content = [image(), image()];
    const { text } = await (await connect()).turn({ store: false, input: [{ role: "user", content }] });
    expect(text).toBe("Hello from a.");
    expect(a.requests[0].raw.length).toBeGreaterThan(34 * 2 ** 20);
    expect(
      a.requests[0].body.input[0].content.every((part, index) => part.image_url === content[index].image_url),
    ).toBe(true);
  });

  it("works over TLS, with events in fragments", async () => {
    const caFile = `${scratchDir({ "ca.pem": TEST_CA })}/ca.pem`;
    const { connect, mock } = await startGateway({
      pair,
      accounts: [{ id: "a", caFile }],
      mock: { tls: true, fragmentBytes: 7, respond: () => "Grüße, 世界 🌍" },
    });
    expect((await (await connect()).turn({ input: "hi" })).text).toBe("Grüße, 世界 🌍");
    expect(mock.requests[0].transport).toBe(pair.upstream);
  });

  it("pauses the upstream for a client that stops reading, serves others, and goes on afterwards", async () => {
    const { a, connect } = await startGateway({ pair });
    a.once(faults.flood(200));
    const slow = (await connect()).start({ input: "flood" });
    await slow.next("response.output_text.delta");
    slow.pause();
    let [before, stillFor] = [0, 0];
    await waitFor(() => {
      stillFor = a.requests[0].sentBytes === before ? stillFor + 1 : 0;
      before = a.requests[0].sentBytes;
      return stillFor > 60 && a.requests[0].backpressured;
    });
    expect((await (await connect()).turn({ input: "hi" })).text).toBe("Hello from a.");
    // What has left the mock is in the gateway's buffers or the kernel's, which may hold 36 MiB on each leg.
    expect(a.requests[0].sentBytes).toBeLessThan(100 * 2 ** 20);
    slow.resume();
    expect(countOf(await slow.result, "response.output_text.delta")).toBe(3200);
  });

  it("drops a client that stays stalled for the idle time, and not the account", async () => {
    useSteadyClock();
    const { a, connect, gateway, summary } = await startGateway({ pair, timeouts: { idle: "1s" } });
    a.once(faults.flood(200));
    const slow = (await connect()).start({ input: "flood" });
    await slow.next("response.output_text.delta");
    slow.pause();
    await waitFor(() => a.requests[0].cancelled);
    expect([(await summary()).outcome, gateway.pool.status()[0].state]).toEqual(["cancelled", "ready"]);
  });

  it("answers malformed JSON and a wrong key with the cause, and carries on", async () => {
    const { connect, mock } = await startGateway({ pair });
    const client = await connect();
    const malformed = await client.turn('{"model": "m",, }');
    expect([malformed.status, malformed.error.message]).toEqual([400, expect.stringContaining("at byte 14")]);
    expect(await (await connect({ key: "wrong" })).turn({ input: "hi" })).toMatchObject({
      status: 401,
      error: { code: "invalid_api_key" },
    });
    expect((await client.turn({ input: "hi" })).text).toBe("Hello from a.");
    expect(mock.requests).toHaveLength(1);
  });
});

describe.each(["websocket", "sse"])("the openai SDK, %s upstream", (upstream) => {
  const start = async (options = {}) => {
    const gateway = await startGateway({ pair: { client: "sse", upstream }, ...options });
    return { ...gateway, sdk: new OpenAI({ baseURL: gateway.url, apiKey: gateway.key, maxRetries: 0 }) };
  };

  it("gets the text from its stream helper when Codex's own events come first", async () => {
    const { a, sdk } = await start();
    a.once(
      faults.events([{ type: "codex.rate_limits" }, { type: "response.metadata", headers: {} }, { type: "keepalive" }]),
    );
    expect((await sdk.responses.stream({ model: "m", input: "hi" }).finalResponse()).output_text).toBe("Hello from a.");
  });

  it("sits through a long silence in its stream helper, from one upstream request", async () => {
    const { a, sdk } = await start({ timeouts: { keepalive: "50ms" } });
    a.once(faults.hold(500, "preamble"));
    expect((await sdk.responses.stream({ model: "m", input: "hi" }).finalResponse()).output_text).toBe("Hello from a.");
    expect(a.requests).toHaveLength(1);
  });

  it("gets the streamed items in a plain reply whose terminal output was empty", async () => {
    const { a, sdk } = await start();
    a.once(faults.answer({ emptyTerminalOutput: true }));
    expect((await sdk.responses.create({ model: "m", input: "hi" })).output_text).toBe("Hello from a.");
  });
});

it.each([
  ["an account that asks for it", { id: "a", zstd: true }, "zstd"],
  ["a Codex login", { id: "a", kind: "codex" }, "zstd"],
  ["no other account", { id: "a" }, undefined],
] as const)("compresses an HTTP body over 16 KiB for %s", async (_title, account, coding) => {
  const { a, connect } = await startGateway({ accounts: [account], pair: { client: "sse", upstream: "sse" } });
  const client = await connect();
  for (const kib of [15, 17]) expect((await client.turn({ input: "x".repeat(kib * 1024) })).text).toBe("Hello from a.");
  expect(a.requests.map(({ headers }) => headers["content-encoding"])).toEqual([undefined, coding]);
});
