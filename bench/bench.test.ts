import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { TurnCheck } from "./load/turn-check.js";

const delta = (text: string, sequence_number: number) => ({
  type: "response.output_text.delta",
  delta: text,
  sequence_number,
});
const created = { type: "response.created", sequence_number: 0 };
const [one, two] = [delta("a", 1), delta("b", 2)];
const response = { status: "completed", output: [{ content: [{ text: "ab" }] }], usage: { input_tokens: 30 } };
const completed = { type: "response.completed", response, sequence_number: 3 };

function play(events: object[], contextItems = 3) {
  const check = new TurnCheck({ deltas: 2, contextItems, checksText: true });
  return events.map((event) => check.take(Buffer.from(JSON.stringify(event)))).at(-1);
}

describe("the check on each turn", () => {
  it("passes a turn whose events came once and in order", () => {
    expect(play([created, one, two, completed])).toEqual(response);
  });

  it.each([
    ["swapped", [created, two, one, completed], "Event 2 came in place of 1"],
    ["repeated", [created, one, one, two, completed], "Event 1 came in place of 2"],
    ["lost", [created, one, completed], "Event 3 came in place of 2"],
    ["lost, and the rest renumbered", [created, one, { ...completed, sequence_number: 2 }], "1 of 2 deltas"],
    ["altered", [created, one, delta("x", 2), completed], "do not add up"],
  ])("fails a turn with a delta %s", (_, events, message) => {
    expect(() => play(events)).toThrow(message);
  });

  it("fails a turn whose model was not shown the whole conversation", () => {
    expect(() => play([created, one, two, completed], 5)).toThrow("shown 3 of 5 items");
  });
});

it.runIf(process.platform === "linux")("measures a row through the real gateway and the relay", async () => {
  const options = "--rows agent-sse --contenders turnpike,relay --runs 1 --seconds 0.05 --warm-up 0.05".split(" ");
  const { stdout } = await promisify(execFile)("npm", ["run", "--silent", "bench", "--", ...options]);
  expect(stdout).toMatch(/target 2×: (met|missed)\n +Turnpike +[\d.]+\n +Relay +[\d.]+/);
});
