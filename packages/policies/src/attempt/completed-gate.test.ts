import { collect, fakeUpstream, textResponse, turnFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { completedGate } from "../index.js";

const [created] = textResponse("hello");

describe("completedGate alone", () => {
  it("fails a stream that ends without a terminal event", async () => {
    const upstream = fakeUpstream([created]);
    const result = collect(completedGate()(upstream.handler)(turnFor()));
    upstream.sends[0].end();
    await expect(result).rejects.toMatchObject({ blame: "socket", reason: "broken" });
  });

  it("passes a whole response on untouched", async () => {
    const events = textResponse("hello");
    const passed = await collect(completedGate()(fakeUpstream(events).handler)(turnFor()));
    expect(passed.every((event, index) => event === events[index]) && passed.length).toBe(events.length);
  });

  it("fills the output in the items' own order, and gives an empty list where there were none", async () => {
    const done = (output_index) => ({ type: "response.output_item.done", output_index, item: { id: output_index } });
    const outputOf = async (...steps) => {
      const upstream = fakeUpstream([...steps, { type: "response.completed", response: { id: "r" } }]);
      return (await collect(completedGate()(upstream.handler)(turnFor()))).at(-1).response.get("output");
    };
    expect(await outputOf(done(1), done(0))).toEqual([{ id: 0 }, { id: 1 }]);
    expect(await outputOf()).toEqual([]);
  });
});
