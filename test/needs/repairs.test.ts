import { fromOperator } from "@turnpike/core";
import { errors, faults, PAIRS, transcript, userMessage } from "@turnpike/testkit";
import { retry } from "rxjs";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE } from "../support/pairs.js";

const login = (mock) => ({ id: "a", kind: "codex", mock });
const thinks = (request) => ({ reasoning: "hm", text: `Hello from ${request.account}.` });

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = async (accounts, mock) => {
    const gateway = await startGateway({ pair, accounts, mock });
    return { ...gateway, client: await gateway.connect() };
  };

  it.each(["codex", "openai"])("leaves out harmless fields that %s refuses, and remembers them", async (kind) => {
    const refuseParameters = ["stream_options", "prompt_cache_options"];
    const { a, client, summary } = await start([{ id: "a", kind, mock: { refuseParameters } }]);
    const body = { input: "hi", stream_options: {}, prompt_cache_options: {}, prompt_cache_key: "kept" };
    expect((await client.turn(body)).text).toBe("Hello from a.");
    expect((await client.turn(body)).text).toBe("Hello from a.");
    expect(a.requests.map(({ outcome }) => outcome)).toEqual(["refused", "refused", "completed", "completed"]);
    expect(a.requests[3].body.prompt_cache_key).toBe("kept");
    expect((await summary(1)).attempts[0].droppedFields.toSorted()).toEqual(refuseParameters.toSorted());
  });

  it.each([
    ["an account policy", [fromOperator(retry(4))]],
    ["recovery", []],
  ])("keeps a refused field out when %s retries the repaired request", async (_name, accountPolicies) => {
    const accounts = [{ id: "a", mock: { refuseParameters: ["stream_options"] } }];
    const { a, connect } = await startGateway({ pair, accounts, accountPolicies });
    a.times(4, faults.error(errors.serverError()), ({ body }) => !("stream_options" in body));
    expect((await (await connect()).turn({ input: "hi", stream_options: {} })).text).toBe("Hello from a.");
    expect(a.requests.filter(({ body }) => "stream_options" in body)).toHaveLength(1);
  });

  it("never removes a refused field that could change the answer", async () => {
    const { a, client } = await start([login({ refuseParameters: ["top_logprobs"] })]);
    const { status, error } = await client.turn({ input: "hi", top_logprobs: 2 });
    expect([status, error.message, a.requests.length]).toEqual([400, "Unsupported parameter: top_logprobs", 1]);
  });

  it("passes on the refusal of a harmless field's value, and keeps the field for others", async () => {
    const { a, client } = await start(["a"]);
    const message = "Unknown parameter: 'stream_options.bogus'.";
    a.once(faults.error({ status: 400, code: "unknown_parameter", param: "stream_options.bogus", message }));
    expect((await client.turn({ stream_options: { bogus: 1 } })).status).toBe(400);
    await client.turn({ stream_options: {} });
    expect(a.requests.map(({ body }) => "stream_options" in body)).toEqual([true, true]);
  });

  it("adds instructions that a login requires, and never replaces the client's", async () => {
    const { a, client } = await start([login({ requireInstructions: true })]);
    expect((await client.turn({ input: "hi" })).text).toBe("Hello from a.");
    await client.turn({ input: "hi", instructions: "Mine." });
    expect(a.requests.map(({ body }) => body.instructions)).toEqual([undefined, expect.any(String), "Mine."]);
  });

  it("tells the client to try again, not that it is wrong, when no send is left for a repair", async () => {
    const accounts = [login({ requireInstructions: true })];
    const { connect } = await startGateway({ pair, accounts, limits: { maxSends: 1 } });
    expect((await (await connect()).turn({ input: "hi" })).status).toBe(503);
  });

  it("runs a repair once, even if the upstream asks for it again", async () => {
    const { a, client } = await start([login()]);
    a.always(faults.error({ status: 400, message: "Instructions are required" }));
    expect([(await client.turn({ input: "hi" })).status, a.requests.length]).toEqual([400, 2]);
  });

  it.each(["openai", "azure"])(
    "moves a conversation to another %s account at the cost of one refusal, and keeps the reasoning made there",
    async (kind) => {
      const { a, b, client } = await start(
        [
          { id: "a", kind },
          { id: "b", kind },
        ],
        { respond: thinks },
      );
      const input = [];
      const say = async (text) => {
        input.push(userMessage(text));
        const result = await client.turn({ input, store: false, prompt_cache_key: "s" });
        input.push(...result.output);
        return result.text;
      };
      await say("1");
      a.always(faults.error(errors.insufficientQuota()));
      expect(await say("2")).toBe("Hello from b.");
      await say("3");
      b.killSockets();
      expect(await say("4")).toBe("Hello from b.");
      expect(b.requests.filter(({ outcome }) => outcome === "refused")).toHaveLength(1);
      expect(transcript(b.requests.at(-1).context)).toEqual([
        ...["user: 1", "assistant: Hello from a."],
        ...["user: 2", "reasoning", "assistant: Hello from b."],
        ...["user: 3", "reasoning", "assistant: Hello from b."],
        "user: 4",
      ]);
    },
  );

  it("removes the ids of items whose reasoning it removes, since the upstream would ask for that", async () => {
    const { a, client } = await start(["a"], { respond: thinks });
    const { output } = await client.turn({ input: "1" });
    const foreign = { type: "reasoning", summary: [], encrypted_content: "made elsewhere" };
    expect((await client.turn({ input: [foreign, ...output, userMessage("2")] })).text).toBe("Hello from a.");
    expect(transcript(a.requests.at(-1).context)).toEqual(["assistant: Hello from a.", "user: 2"]);
  });

  it("removes an id in another server's form, but not that of a hosted call", async () => {
    const { a, client } = await start(["a"]);
    const input = [
      { ...userMessage("1"), id: "item_1" },
      { type: "web_search_call", id: "ws_1" },
    ];
    expect((await client.turn({ input })).text).toBe("Hello from a.");
    expect(a.requests[1].body.input.map(({ id }) => id)).toEqual([undefined, "ws_1"]);
  });

  it("tries another account when its own repair is what gets the request refused", async () => {
    const { a, mock, client } = await start(["a", "b"]);
    const message = "Missing required parameter: 'input[0].id'.";
    a.always(faults.error({ status: 400, code: "missing_required_parameter", param: "input[0].id", message }));
    const reasoning = { type: "reasoning", summary: [], encrypted_content: mock.account("b").encryptedContent };
    expect((await client.turn({ input: [reasoning, userMessage("1")] })).text).toBe("Hello from b.");
    expect(accountsOf(mock.requests)).toEqual(["a", "a", "b"]);
    expect(transcript(mock.requests[2].context)).toEqual(["reasoning", "user: 1"]);
  });
});

describe.each(["websocket", "sse"])("an organisation that may not stream, %s upstream", (upstream) => {
  const start = (client) => startGateway({ pair: { client, upstream }, mock: { streaming: false } });

  it("serves a client that did not ask for a stream, and its follow-up", async () => {
    const { a, connect, summary } = await start("json");
    const client = await connect();
    const first = await client.turn({ input: "1", stream: false });
    expect([first.text, (await summary()).tokens.total]).toEqual(["Hello from a.", 15]);
    await client.turn({ input: "2", previous_response_id: first.responseId });
    expect(a.requests.map(({ outcome }) => outcome)).toEqual(["refused", "completed", "completed"]);
    expect(transcript(a.requests[2].context)).toEqual(["user: 1", "assistant: Hello from a.", "user: 2"]);
  });

  it.each(["websocket", "sse"])("tells a %s client why it gets none", async (via) => {
    const { a, connect } = await start(via);
    const { status, error } = await (await connect()).turn({ input: "1" });
    expect([status, error.param, a.requests.length]).toEqual([400, "stream", 1]);
  });
});
