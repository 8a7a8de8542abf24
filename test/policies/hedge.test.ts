import { mergeMap, ReplaySubject, timer } from "rxjs";
import { hedge, refusal, TurnFailure, TurnRequest } from "turnpike";
import {
  collect,
  fakeUpstream,
  faults,
  PAIRS,
  testPipeline,
  textOf,
  textResponse,
  turnFor,
  waitFor,
  watch,
  withVirtualTime,
} from "turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { countOf, PAIR_TITLE } from "../support/pairs.js";

const AFTER_MS = 1000;
const broken = new TurnFailure({ blame: "upstream", phase: "response", message: "It broke." });

/** Runs `test` in the real pipeline, with an upstream that is silent until the test makes it speak. */
function hedged(test, { scripts = [], ...options } = {}) {
  return withVirtualTime(async (time) => {
    const upstream = fakeUpstream(...scripts);
    const pipeline = testPipeline({ upstream: upstream.handler, policies: [hedge({ afterMs: AFTER_MS })], ...options });
    const start = async (body, details) => {
      const turn = watch(pipeline.handler(turnFor(body, details)));
      await time.advance(AFTER_MS);
      return turn;
    };
    const accounts = () => upstream.turns.map(({ account }) => account.id).join("");
    await test({ time, upstream, pipeline, start, accounts });
    await pipeline.close();
  });
}

describe("hedge", () => {
  it.each([
    ["first", 0, "a"],
    ["second", 1, "b"],
  ])("keeps the %s account if that gives output first, and cancels the other", (_, winner, accountId) =>
    hedged(async ({ time, upstream, pipeline, start, accounts }) => {
      const turn = await start();
      const answer = textResponse("one two");
      upstream.sends[1 - winner].emit(...textResponse("lost").slice(0, 2));
      upstream.sends[winner].emit(...answer);
      await time.advance(0);

      expect([accounts(), upstream.sends[1 - winner].cancelled]).toEqual(["ab", true]);
      expect(turn.events.map(({ bytes }) => bytes)).toEqual(answer.map(({ bytes }) => bytes));
      const [{ attempts, tokens, ...summary }] = pipeline.summaries;
      expect(summary).toMatchObject({ outcome: "completed", accountId, estimated: true });
      expect(attempts.map(({ hedged }) => hedged)).toEqual([false, true]);
      expect([tokens.output, tokens.input > 10]).toEqual([5, true]);
      expect(pipeline.pool.status().map(({ state, inFlight }) => `${state} ${inFlight}`)).toEqual([
        "ready 0",
        "ready 0",
      ]);
    }),
  );

  it("leaves a turn alone that has had output", () =>
    hedged(
      async ({ start, accounts }) => {
        await start();
        expect(accounts()).toBe("a");
      },
      { scripts: [textResponse("slow").slice(0, 5)] },
    ));

  it("goes on with the first account when the hedge fails", () =>
    hedged(
      async ({ time, upstream, start }) => {
        const turn = await start();
        await time.advance(20_000);
        upstream.sends[0].emit(...textResponse("late"));
        await time.advance(0);
        expect([turn.state, upstream.sends.length <= 3]).toEqual(["completed", true]);
      },
      { scripts: [[], broken] },
    ));

  it("waits for the hedge when the first line fails, and gives the first's failure if both do", () =>
    hedged(
      async ({ time, upstream, start }) => {
        const turn = await start();
        upstream.sends[0].emit(broken);
        await time.advance(0);
        expect(turn.state).toBe("running");
        upstream.sends[1].emit(refusal(400, "invalid_value", "Not here."));
        await time.advance(0);
        expect(turn.failure.message).toContain("It broke.");
      },
      { limits: { maxSends: 2 }, scripts: [[], [], broken] },
    ));

  it("sends nothing again when the hedge breaks after output", () =>
    hedged(async ({ time, upstream, start, accounts }) => {
      const turn = await start();
      upstream.emit(...textResponse("cut").slice(0, 5), broken);
      await time.advance(10_000);
      expect([turn.failure.phase, accounts()]).toEqual(["output", "ab"]);
    }));

  it("cancels both when the client leaves, and the hedge when the client steers", () =>
    hedged(async ({ upstream, start }) => {
      (await start()).cancel();
      expect(upstream.cancellations).toBe(2);
      const controls = new ReplaySubject();
      await start({}, { via: "websocket", controls });
      controls.next(TurnRequest.of({ type: "response.steer", input: "and" }));
      expect(upstream.sends.slice(2).map(({ cancelled }) => cancelled)).toEqual([false, true]);
    }));

  it.each([
    [
      {
        tools: [
          { type: "function", name: "ls" },
          { type: "namespace", tools: [{ type: "custom" }] },
        ],
      },
      "ab",
    ],
    [{ input: [{ role: "user", content: 'It says "tools".' }] }, "ab"],
    [{ tools: [{ type: "function", name: "ls" }, { type: "mcp" }] }, "a"],
    [{ tools: [{ type: "a_new_hosted_tool" }] }, "a"],
    [{ tools: [{ type: "shell", environment: { type: "container_auto" } }] }, "a"],
    [{ input: [{ type: "additional_tools", tools: [{ type: "web_search" }] }] }, "a"],
    [{ background: true }, "a"],
    [{ conversation: "conv_1" }, "a"],
    [{ prompt: { id: "pmpt_1" } }, "a"],
  ])("sends %j to %s", (body, expected) =>
    hedged(async ({ start, accounts }) => {
      await start(body);
      expect(accounts()).toBe(expected);
    }),
  );

  it("sees a hosted tool that an earlier turn of the conversation brought", () =>
    hedged(
      async ({ pipeline, start, accounts }) => {
        const input = [{ type: "additional_tools", tools: [{ type: "mcp" }] }];
        const { responseId } = (await collect(pipeline.handler(turnFor({ input })))).at(-1);
        await start({ previous_response_id: responseId });
        expect(accounts()).toBe("aa");
      },
      { scripts: [textResponse("first"), []] },
    ));

  it("does not hedge a turn that only one account can serve", () =>
    hedged(async ({ time, start, accounts }) => {
      const turn = await start({}, { client: { id: "test", accounts: ["a"] } });
      await time.advance(5 * AFTER_MS);
      expect([accounts(), turn.state]).toEqual(["a", "running"]);
    }));

  it("keeps the 99th percentile under afterMs and two usual waits when one attempt in twenty stalls", () =>
    withVirtualTime(async (time) => {
      const USUAL_MS = 200;
      const answer = textResponse("hello");
      let attempts = 0;
      const upstream = () => timer(++attempts % 20 === 0 ? 30_000 : USUAL_MS).pipe(mergeMap(() => answer));
      const pipeline = testPipeline({ upstream, policies: [hedge({ afterMs: AFTER_MS })] });
      for (let turn = 0; turn < 200; turn++) {
        watch(pipeline.handler(turnFor({ input: `Turn ${turn}.`, store: false })));
        await time.advance(100);
      }
      await time.advance(30_000);
      const waits = pipeline.summaries.map(({ firstOutputMs }) => firstOutputMs).sort((a, b) => a - b);
      expect([waits.length, waits[100], waits[197]]).toEqual([200, USUAL_MS, AFTER_MS + USUAL_MS]);
      await pipeline.close();
    }));

  it("refuses a delay that is no time", () => {
    for (const afterMs of [undefined, 0, Number.NaN, Infinity]) expect(() => hedge({ afterMs })).toThrow("afterMs");
  });
});

it.each(PAIRS)(`gives the winner the response and its follow-up, ${PAIR_TITLE}`, async (pair) => {
  const { a, b, connect, fetch } = await startGateway({
    pair,
    accounts: ["a", "b"],
    policies: [hedge({ afterMs: 50 })],
  });
  a.always(faults.stall("preamble"));
  const client = await connect();
  const first = await client.turn({ input: "one" });
  expect([first.text, countOf(first, "response.created")]).toEqual(["Hello from b.", 1]);
  await waitFor(() => a.requests.every(({ outcome }) => outcome !== "running"));
  expect((await fetch(`/v1/responses/${first.responseId}`)).status).toBe(200);
  await client.turn({ input: "two", previous_response_id: first.responseId });
  expect(b.requests[1].context.map(textOf)).toEqual(["one", "Hello from b.", "two"]);
});
