import { compose, TurnEvent, upstreamBody } from "@turnpike/core";
import { collect, fakeAccount, fakeUpstream, textResponse, turnFor } from "@turnpike/testkit";
import { of } from "rxjs";
import { describe, expect, it } from "vitest";
import { expandHistory, History, ownStoredResponses } from "../index.js";
import { ownersInMemory } from "./ensure-ownership.js";

const KIB = 1024;

function setUp(maxBytes) {
  const history = new History(maxBytes);
  const upstream = fakeUpstream(() => textResponse("ok"));
  const handler = expandHistory({ history })(upstream.handler);
  const say = async (client, input, previous_response_id) => {
    const events = await collect(
      handler(turnFor({ input, previous_response_id }, { client: { id: client }, via: "websocket" })),
    );
    return events.at(-1).responseId;
  };
  /** Whether a follow-up could go to a connection that knows nothing. */
  const canRebuild = async (client, id) => {
    await say(client, "?", id);
    try {
      return upstreamBody({ ...upstream.turns.at(-1), account: fakeAccount() }, "sse").byteLength > 0;
    } catch {
      return false;
    }
  };
  return { history, say, canRebuild };
}

describe("history", () => {
  it("evicts the least recently used conversation of the client that holds most", async () => {
    const { history, say, canRebuild } = setUp(500 * KIB);
    const text = (letter) => letter.repeat(100 * KIB);
    const modest = await say("modest", text("m"));
    const [first, second] = [await say("greedy", text("1")), await say("greedy", text("2"))];
    await say("greedy", "more", first);
    await say("greedy", text("3"));
    await say("greedy", text("4"));
    expect(history.bytes).toBeLessThanOrEqual(500 * KIB);
    expect([
      await canRebuild("modest", modest),
      await canRebuild("greedy", first),
      await canRebuild("greedy", second),
    ]).toEqual([true, true, false]);
  });

  it("keeps the others when one conversation can never fit", async () => {
    const { say, canRebuild } = setUp(100 * KIB);
    const small = await say("one", "small");
    const huge = await say("one", "x".repeat(200 * KIB));
    expect([await canRebuild("one", small), await canRebuild("one", huge)]).toEqual([true, false]);
  });

  it("evicts at once when its bound is lowered", async () => {
    const { history, say } = setUp();
    for (const letter of "abc") await say("one", letter.repeat(100 * KIB));
    history.maxBytes = 150 * KIB;
    expect(Math.round(history.bytes / (100 * KIB))).toBe(1);
  });

  it("never names a stored id to the upstream once another client's response has taken it", async () => {
    const owners = ownersInMemory();
    const account = fakeAccount("a", { stores: true });
    const sent = [];
    const upstream = (turn) => {
      sent.push(turn.continuation.requestFor(turn.request, { accountId: "a" }).previousResponseId);
      const completed = TurnEvent.of({ type: "response.completed", response: { id: "r1", store: true, output: [] } });
      return of(completed.withFacts({ origin: { account } }));
    };
    const handler = compose(ownStoredResponses(owners), expandHistory({ owners }))(upstream);
    const say = (id, previous_response_id) =>
      collect(handler(turnFor({ input: id, previous_response_id }, { client: { id } })));
    await say("one");
    await say("one", "r1");
    await say("other");
    await say("one", "r1");
    expect(sent).toEqual([undefined, "r1", undefined, undefined]);
  });

  it("holds a history that is resent in full only once", async () => {
    const { history, say } = setUp();
    const input = [{ role: "user", content: "x".repeat(100 * KIB) }];
    for (let step = 0; step < 20; step++) {
      await say("one", input);
      input.push({ role: "assistant", content: "ok" }, { role: "user", content: `step ${step}` });
    }
    expect(history.bytes).toBeLessThan(150 * KIB);
  });
});
