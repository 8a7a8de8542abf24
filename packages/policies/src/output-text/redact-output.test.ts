import { TurnEvent, TurnFailure } from "@turnpike/core";
import { collect, fakeUpstream, responseOf, textOf, turnFor, watch } from "@turnpike/testkit";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { mapOutputText, redactOutput } from "../index.js";

const numbered = (events) => events.map((event, sequence_number) => event.with({ sequence_number }));
const through = async (policy, answer) =>
  (await collect(policy(fakeUpstream(numbered(responseOf(answer))).handler)(turnFor()))).map((event) => event.toJSON());
const deltasOf = (events) =>
  events.filter(({ type }) => type === "response.output_text.delta").map(({ delta }) => delta);

/** The message's text, from each place where a client can read it. */
function copiesIn(events) {
  const last = (type) => events.findLast((event) => event.type === type);
  return [
    deltasOf(events).join(""),
    last("response.output_text.done").text,
    last("response.content_part.done").part.text,
    textOf(last("response.output_item.done").item),
    textOf(last("response.completed").response.output.at(-1)),
  ];
}

describe("redactOutput", () => {
  const RULES = [
    [/ab{1,3}/, "<$&>"],
    [/\bab\b/gi, ""],
    [/^a|b$/m, "#"],
    [/(?<=a)(b)(?! )/, (_, letter) => letter.toUpperCase()],
    [/😀b?/u, "x"],
    [/b{0,2}/u, "-"],
  ];

  it("gives every copy what replaceAll gives the whole text, however it is split", () => {
    const piece = fc.string({ unit: fc.constantFrom("a", "b", "b", " ", "\n", "😀"), minLength: 1, maxLength: 6 });
    const property = fc.asyncProperty(
      fc.constantFrom(...RULES),
      fc.array(piece, { minLength: 1, maxLength: 12 }),
      async ([pattern, replacement], pieces) => {
        const events = await through(redactOutput(pattern, replacement, { maxLength: 4 }), { pieces });
        const whole = pieces
          .join("")
          .replaceAll(new RegExp(pattern, `${pattern.flags.replace("g", "")}g`), replacement);
        expect(copiesIn(events)).toEqual(Array(5).fill(whole));
        expect(deltasOf(events).every((delta) => delta.isWellFormed())).toBe(true);
        expect(events.map(({ sequence_number }) => sequence_number)).toEqual([...events.keys()]);
      },
    );
    return fc.assert(property, { seed: 1, numRuns: 600 });
  });

  it("streams all but the last maxLength characters, and drops those when the turn fails", () => {
    const failure = new TurnFailure({ blame: "upstream", phase: "output", message: "It broke." });
    const upstream = fakeUpstream([...responseOf({ pieces: ["Your key ", "is sk-", "123"] }).slice(0, 7), failure]);
    const seen = watch(redactOutput(/sk-\d{5}/, "*", { maxLength: 8 })(upstream.handler)(turnFor()));
    expect([deltasOf(seen.events.map((event) => event.toJSON())).join(""), seen.state]).toEqual([
      "Your key i",
      "failed",
    ]);
  });

  it("holds a match that is still growing past maxLength", async () => {
    const pieces = ["sk-", ...Array(10).fill("1234"), " end"];
    expect(copiesIn(await through(redactOutput(/sk-\d+/, "*", { maxLength: 8 }), { pieces }))[0]).toBe("* end");
  });

  it("covers reasoning, refusals, logprobs and a failed response, and leaves tool arguments", async () => {
    const logprobs = [{ token: "secret" }];
    const content = [
      { type: "output_text", text: "a secret", logprobs },
      { type: "refusal", refusal: "no secret" },
    ];
    const policy = redactOutput(/secret/, "*");
    const events = await through(policy, { reasoning: "the secret", items: [{ type: "message", content }] });
    const failed = TurnEvent.of({ type: "response.failed", response: { output: [{ type: "message", content }] } });
    const failure = new TurnFailure({ blame: "client", phase: "output", message: "No.", original: failed.bytes });
    const raised = watch(policy(fakeUpstream(failure).handler)(turnFor())).failure;
    const [ending] = await collect(policy(fakeUpstream([failed.withFailure(failure)]).handler)(turnFor()));
    const shown = [JSON.stringify(events), raised.original, ending.bytes, ending.failure.original].map(String);
    expect(shown.map((text) => [text.includes("secret"), text.includes("no *")])).toEqual(Array(4).fill([false, true]));

    const call = await through(policy, { toolCalls: [{ name: "f", arguments: { key: "secret" } }] });
    expect(call.at(-1).response.output[0].arguments).toContain("secret");
  });

  it("refuses what is no pattern or no length", () => {
    expect(() => redactOutput("secret", "*")).toThrow("regular expression");
    expect(() => redactOutput(/a/, "*", { maxLength: 0 })).toThrow("maxLength");
  });
});

describe("mapOutputText", () => {
  it("holds a text until it is whole, and changes it once for all its copies", async () => {
    let calls = 0;
    const events = await through(
      mapOutputText((text) => `${text.toUpperCase()} ${++calls}`),
      { text: "one two" },
    );
    expect([deltasOf(events), copiesIn(events)]).toEqual([["ONE TWO 1"], Array(5).fill("ONE TWO 1")]);
  });

  it("fails the turn, and shows nothing, when the change throws", () => {
    const policy = mapOutputText(() => JSON.parse("{"));
    const seen = watch(policy(fakeUpstream(responseOf({ text: "secret" })).handler)(turnFor()));
    expect([seen.state, seen.events.some(({ bytes }) => bytes.includes("secret"))]).toEqual(["failed", false]);
  });
});
