import { errors, faults, PAIRS, toolResult, transcript, userMessage, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, countOf, PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";

const TOOL_CALL = faults.answer({ toolCalls: [{ name: "ls" }] });
const TOOL_LOOP = ["user: list", "function_call: ls {}", "function_call_output: a.txt"];
const following = (parent, input) => ({ store: false, previous_response_id: parent.responseId, input });
const seenLast = (mock) => transcript(mock.requests.at(-1).context);

/** An unstored HTTP response over SSE is the one kind that no follow-up can name. */
describe.each(PAIRS.filter(({ client, upstream }) => client === "websocket" || upstream === "websocket"))(
  PAIR_TITLE,
  (pair) => {
    const start = async (options = {}) => {
      const gateway = await startGateway({ accounts: ["a", "b"], pair, ...options });
      gateway.a.once(TOOL_CALL);
      const client = await gateway.connect();
      const call = await client.turn({ store: false, input: "list" });
      return { ...gateway, client, call, followUp: following(call, [toolResult(call.output[0], "a.txt")]) };
    };

    it("sends the full input, the tool call included and without the old id, after the socket died", async () => {
      const { mock, client, followUp } = await start();
      mock.killSockets();
      expect((await client.turn(followUp)).text).toBe("Hello from a.");
      expect(seenLast(mock)).toEqual(TOOL_LOOP);
      expect(mock.requests.at(-1).body).not.toHaveProperty("previous_response_id");
    });

    it("gives b all three turns when a is spent on the third, unseen", async () => {
      const { a, mock, client, followUp } = await start();
      const second = await client.turn(followUp);
      a.always(faults.error(errors.spent()));
      const third = await client.turn(following(second, "thanks"));
      expect([third.text, countOf(third, "response.created")]).toEqual(["Hello from b.", 1]);
      expect(seenLast(mock)).toEqual([...TOOL_LOOP, "assistant: Hello from a.", "user: thanks"]);
    });

    it("goes on after the client's own reconnect, on the same account", async () => {
      const { mock, client, connect, followUp } = await start({ accounts: ["a", { id: "b", priority: 0 }] });
      client.close();
      await (await connect()).turn(followUp);
      expect([seenLast(mock), accountsOf(mock.requests)]).toEqual([TOOL_LOOP, ["a", "a"]]);
    });

    it("forks: each branch sees its own past alone", async () => {
      const { mock, client, followUp } = await start();
      const second = await client.turn(followUp);
      await client.turn(following(second, "left"));
      await client.turn(following(second, "right"));
      expect(seenLast(mock)).toEqual([...TOOL_LOOP, "assistant: Hello from a.", "user: right"]);
    });

    it("never sends the bare delta for an unknown id, or another client's", async () => {
      const clients = ["one", "two"].map((id) => ({ id, key: `tp-key-of-client-${id}` }));
      const { mock, client, connect, followUp } = await start({ clients });
      const refusal = { status: 400, error: { code: "previous_response_not_found" } };
      expect(await client.turn({ ...followUp, previous_response_id: "resp_unknown" })).toMatchObject(refusal);
      expect(await (await connect({ key: clients[1].key })).turn(followUp)).toMatchObject(refusal);
      expect(mock.requests).toHaveLength(1);
    });

    it("moves with its history when a reload disables the account", async () => {
      const { mock, client, followUp, reload } = await start();
      await reload({ accounts: [{ id: "a", disabled: true }, "b"] });
      expect((await client.turn(followUp)).text).toBe("Hello from b.");
      expect(seenLast(mock)).toEqual(TOOL_LOOP);
    });

    it("shows an account policy the full input, and sends what it made of it", async () => {
      const shout = (item) => (item.output ? { ...item, output: item.output.toUpperCase() } : item);
      const accountPolicies = [(next) => (turn) => next({ ...turn, request: turn.request.mapInput(shout) })];
      const { mock, client, followUp } = await start({ accountPolicies });
      await client.turn(followUp);
      expect(seenLast(mock)).toEqual([...TOOL_LOOP.slice(0, 2), "function_call_output: A.TXT"]);
    });

    describe.runIf(pair.upstream === "websocket")("on a live socket", () => {
      it("sends a follow-up as it came", async () => {
        const { mock, client, followUp } = await start();
        const frame = JSON.stringify(
          { type: "response.create", model: "mock-model", ...followUp, stream: true },
          null,
          1,
        );
        await client.turn(frame);
        expect([String(mock.requests[1].raw), mock.requests[1].socket]).toEqual([frame, 1]);
      });

      it.each([
        ["has lost the parent", errors.previousResponseNotFound()],
        ["finds no tool call", { status: 400, message: "No tool call found for function call output with call_id c." }],
        ["reports the socket's age", errors.socketTooOld()],
      ])("resends in full on the same account when the upstream %s", async (_name, error) => {
        const { a, mock, client, followUp } = await start();
        a.once(faults.error(error));
        expect((await client.turn(followUp)).text).toBe("Hello from a.");
        expect([seenLast(mock), mock.requests.at(-1).body.input.length]).toEqual([TOOL_LOOP, 3]);
      });

      it("takes the conversation along to SSE", async () => {
        const { a, mock, client, followUp } = await start();
        a.always(faults.refuseHandshake({ status: 404 }));
        mock.killSockets();
        await client.turn(followUp);
        expect([seenLast(mock), mock.requests.at(-1).transport]).toEqual([TOOL_LOOP, "sse"]);
      });

      it("does not move a conversation that history cannot hold off an account that is only resting", async () => {
        const { a, client, call } = await start({ limits: { maxHistory: "64KiB" } });
        a.once(faults.events([{ type: "codex.rate_limits", rate_limits: { primary: { used_percent: 97 } } }]));
        const large = await client.turn(following(call, [toolResult(call.output[0], "x".repeat(100_000))]));
        expect((await client.turn(following(large, "more"))).text).toBe("Hello from a.");
      });

      it("keeps a conversation that history cannot hold going on its socket, and nowhere else", async () => {
        const { mock, client, call } = await start({ limits: { maxHistory: "64KiB" } });
        const large = await client.turn(following(call, [toolResult(call.output[0], "x".repeat(100_000))]));
        const next = await client.turn(following(large, "more"));
        expect(seenLast(mock)).toHaveLength(5);
        mock.killSockets();
        expect((await client.turn(following(next, "again"))).error.code).toBe("previous_response_not_found");
        expect(mock.requests.filter(({ outcome }) => outcome === "refused")).toEqual([]);
      });
    });
  },
);

describe.each(PAIRS)(`encrypted reasoning: ${PAIR_TITLE}`, (pair) => {
  const foreign = (type) => ({ type, id: "x_1", summary: [], encrypted_content: "made elsewhere" });
  const start = async () => {
    const gateway = await startGateway({ accounts: ["a", "b"], pair });
    return { ...gateway, client: await gateway.connect() };
  };

  it("is sent as it is, then left out once on the same account", async () => {
    const { a, mock, client } = await start();
    expect((await client.turn({ input: [userMessage("one"), foreign("reasoning"), userMessage("two")] })).text).toBe(
      "Hello from a.",
    );
    expect(a.requests.map(({ body }) => body.input.length)).toEqual([3, 2]);
    expect(seenLast(mock)).toEqual(["user: one", "user: two"]);
  });

  it("never takes a compaction item with it", async () => {
    const { mock, client } = await start();
    const { status, error } = await client.turn({
      input: [foreign("compaction"), foreign("reasoning"), userMessage("two")],
    });
    expect([status, error.code]).toEqual([400, "invalid_encrypted_content"]);
    expect(mock.requests.map(({ account, body }) => [account, body.input[0].type])).toEqual([
      ["a", "compaction"],
      ["a", "compaction"],
      ["b", "compaction"],
      ["b", "compaction"],
    ]);
  });
});

describe.each(["websocket", "sse"])("a prewarm, %s upstream", (upstream) => {
  it("brings its system prompt to the next turn, and is never POSTed", async () => {
    const { mock, connect } = await startGateway({ pair: { client: "websocket", upstream } });
    const client = await connect();
    const prewarm = await client.turn({
      store: false,
      generate: false,
      input: [{ role: "developer", content: "Be brief." }],
    });
    await client.turn(following(prewarm, "hi"));
    expect(seenLast(mock)).toEqual(["developer: Be brief.", "user: hi"]);
    expect(mock.requests.map(({ prewarm, body }) => [prewarm, "previous_response_id" in body])).toEqual(
      upstream === "websocket"
        ? [
            [true, false],
            [false, true],
          ]
        : [[false, false]],
    );
  });
});

describe.each(SOCKET_PAIRS)(`a prewarm that is answered locally: ${PAIR_TITLE}`, (pair) => {
  it("sets no latch, and its id never goes upstream", async () => {
    const { a, mock, connect } = await startGateway({ pair });
    a.once(faults.refuseHandshake({ status: 404 }));
    const client = await connect();
    const prewarm = await client.turn({ generate: false, input: "rules" });
    await client.turn({ previous_response_id: prewarm.responseId, input: "hi" });
    await waitFor(() => mock.requests.length === 1);
    expect([mock.requests[0].transport, seenLast(mock)]).toEqual(["websocket", ["user: rules", "user: hi"]]);
    expect(String(mock.requests[0].raw)).not.toContain(prewarm.responseId);
  });
});
