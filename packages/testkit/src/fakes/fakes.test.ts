import { TurnFailure } from "@turnpike/core";
import { delay } from "rxjs";
import { describe, expect, it } from "vitest";
import { collect, fakeUpstream, textResponse, toolCallResponse, turnFor, watch, withVirtualTime } from "../index.js";

describe("fakeUpstream", () => {
  it("plays one script a send, repeats the last, and counts a turn only once it is subscribed to", async () => {
    const failure = new TurnFailure({ blame: "upstream", phase: "response", message: "Down." });
    const events = textResponse("hello there");
    const upstream = fakeUpstream(failure, events);
    const sent = upstream.handler(turnFor({ model: "small" }));
    expect(upstream.turns).toEqual([]);
    await expect(collect(sent)).rejects.toBe(failure);
    expect(await collect(sent)).toEqual(events);
    expect(await collect(sent)).toEqual(events);
    expect(upstream.turns.map(({ request }) => request.model)).toEqual(["small", "small", "small"]);
    expect(upstream.cancellations).toBe(0);
  });

  it("is driven by the test, and notes a subscriber that leaves", () => {
    const upstream = fakeUpstream();
    const turn = watch(upstream.handler(turnFor()));
    upstream.emit({ type: "response.created" });
    expect(turn).toMatchObject({ types: ["response.created"], state: "running" });
    turn.cancel();
    expect(upstream.cancellations).toBe(1);
  });
});

describe("toolCallResponse", () => {
  it("ends with the call in the response's output", () => {
    const output = toolCallResponse("ls", { path: "." }).at(-1)?.response?.get("output");
    expect(output).toMatchObject([{ type: "function_call", name: "ls", arguments: '{"path":"."}' }]);
  });
});

describe("withVirtualTime", () => {
  it("runs an hour's timer without waiting, and restores the clock after a test that throws", async () => {
    const realDate = Date;
    const test = withVirtualTime(async (time) => {
      const turn = watch(fakeUpstream(textResponse("late")).handler(turnFor()).pipe(delay(3_600_000)));
      await time.advance(3_599_999);
      expect(turn.events).toEqual([]);
      await time.advance(1);
      expect([turn.state, time.pendingTimers]).toEqual(["completed", 0]);
      throw new Error("on purpose");
    });
    await expect(test).rejects.toThrow("on purpose");
    expect(Date).toBe(realDate);
  });
});
