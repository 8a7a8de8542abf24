import { refusal, TurnFailure } from "@turnpike/core";
import { collect, fakeUpstream, textResponse, turnFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { fallBackToModel, noReplayAfterOutput } from "../index.js";
import { findRule } from "./model-rule.js";

const overloaded = new TurnFailure({ blame: "upstream", phase: "response", reason: "overloaded", message: "Busy." });
const RULES = [{ match: "large", fallback: ["medium", "small"] }];

async function run(rules, answers, turn = turnFor({ model: "large" })) {
  const upstream = fakeUpstream(({ request }) => answers[request.model] ?? textResponse("ok"));
  const handler = fallBackToModel(rules)(noReplayAfterOutput()(upstream.handler));
  const failure = await collect(handler(turn)).then(
    () => undefined,
    (error) => error,
  );
  return { failure, models: upstream.turns.map(({ request }) => request.model), upstream };
}

describe("fallBackToModel", () => {
  it("tries the models in order", async () => {
    const result = await run(RULES, { large: overloaded, medium: overloaded });
    expect(result).toMatchObject({ failure: undefined, models: ["large", "medium", "small"] });
  });

  it("reports the first model's failure when none answers", async () => {
    const tooLong = refusal(400, "context_length_exceeded", "Too long.");
    const { failure } = await run(RULES, { large: overloaded, medium: tooLong, small: tooLong });
    expect(failure.reason).toBe("overloaded");
  });

  it("reports a fallback's failure where that makes the client try again and the first would not", async () => {
    const large = overloaded.with({ blame: "account", reason: "spent" });
    const lost = refusal(400, "previous_response_not_found", "Send everything.");
    expect((await run(RULES, { large, medium: overloaded, small: large })).failure.reason).toBe("overloaded");
    expect((await run(RULES, { large, medium: lost, small: overloaded })).failure.code).toBe(lost.code);
  });

  it("skips a fallback that the key may not use", async () => {
    const turn = turnFor({ model: "large" }, { client: { id: "c", models: ["large", "small"] } });
    expect((await run(RULES, { large: overloaded }, turn)).models).toEqual(["large", "small"]);
  });

  it.each([
    ["a bad request", refusal(400, "invalid_value", "No.")],
    ["a failure after output", [...textResponse("ok").slice(0, 5), overloaded]],
    ["a policy's own error", new Error("Broken.")],
  ])("does not fall back on %s", async (_, large) => {
    expect(await run(RULES, { large })).toMatchObject({ failure: expect.any(Error), models: ["large"] });
  });

  it("sends an alias under its model and effort", async () => {
    const turn = turnFor({ model: "claude-x", reasoning: { summary: "auto", effort: "high" } });
    const { upstream } = await run([{ match: "claude-*", use: "small", effort: "low" }], {}, turn);
    expect(upstream.turns[0].request.toJSON()).toMatchObject({
      model: "small",
      reasoning: { summary: "auto", effort: "low" },
    });
  });

  it.each([
    ["gpt-5.4", "gpt-5.4", true],
    ["gpt-5.4", "gpt-5x4", false],
    ["gpt-5.4", "gpt-5.4-mini", false],
    ["*", "", true],
    ["claude-*haiku*", "claude-3-5-haiku-latest", true],
    ["*-mini", "gpt-mini-2", false],
    ["ab*ba", "aba", false],
  ])("matches %s against %s: %s", (match, model, isMatch) => {
    expect(findRule([{ match }], model) !== undefined).toBe(isMatch);
  });
});
