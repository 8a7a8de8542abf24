import { refusal } from "turnpike";
import { collect, fakeUpstream, testPipeline, textResponse, turnFor, waitFor } from "turnpike/testkit";
import { expect, it, onTestFinished, vi } from "vitest";
import { mirror } from "./mirror.js";

async function mirrored() {
  const onAnswer = vi.fn();
  const upstream = fakeUpstream(({ request }) => (request.model === "large" ? textResponse("Real.") : []));
  const prices = { large: { input: 1e6, output: 1e6 }, small: { input: 1000, output: 1000 } };
  const pipeline = testPipeline({ upstream: upstream.handler, policies: [mirror("small", onAnswer)], prices });
  onTestFinished(pipeline.close);
  const turn = turnFor({ model: "large" });
  const events = await collect(pipeline.handler(turn));
  const copy = upstream.sends.find((send) => send.turn.forkOf === turn.id);
  return { onAnswer, pipeline, turn, events, copy };
}

it("lets the copy finish after the client's turn, with a row of its own", async () => {
  const { onAnswer, pipeline, turn, copy } = await mirrored();
  copy.emit(...textResponse("Copy."));
  await waitFor(() => onAnswer.mock.calls.length === 1);
  expect(pipeline.summaries).toMatchObject([
    { id: turn.id, model: "large", cost: 15 },
    { forkOf: turn.id, model: "small", cost: 0.015 },
  ]);
});

it("leaves the client's turn alone when the copy fails", async () => {
  const { pipeline, events, copy } = await mirrored();
  copy.emit(refusal(400, "context_length_exceeded", "Too long."));
  expect(events.at(-1).type).toBe("response.completed");
  expect(pipeline.summaries.map(({ outcome }) => outcome)).toEqual(["completed", "failed"]);
});
