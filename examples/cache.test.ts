import { collect, fakeUpstream, testPipeline, textOf, textResponse, turnFor } from "turnpike/testkit";
import { expect, it, onTestFinished } from "vitest";
import { cache } from "./cache.js";

function setUp() {
  const upstream = fakeUpstream(() => textResponse("Paris."));
  const pipeline = testPipeline({ upstream: upstream.handler, policies: [cache(60_000)] });
  onTestFinished(pipeline.close);
  const ask = async (body, details) =>
    (await collect(pipeline.handler(turnFor({ input: "Capital?", store: false, ...body }, details)))).at(-1);
  return { upstream, pipeline, ask };
}

it("answers a repeated question for nothing, under an id that a follow-up can name", async () => {
  const { upstream, pipeline, ask } = setUp();
  const [first, second] = [await ask(), await ask()];
  expect(second.responseId).not.toBe(first.responseId);
  expect(pipeline.summaries.map(({ tokens }) => tokens.total)).toEqual([15, 0]);

  await ask({ input: "Why?", previous_response_id: second.responseId });
  expect(upstream.turns.map(({ request }) => request.input.map(textOf))).toEqual([
    ["Capital?"],
    ["Capital?", "Paris.", "Why?"],
  ]);
});

it("shares nothing between clients", async () => {
  const { upstream, ask } = setUp();
  await ask();
  await ask({}, { client: { id: "other" } });
  expect(upstream.turns).toHaveLength(2);
});
