import { isUtf8 } from "node:buffer";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { elementsOf, type Item, TurnEvent, TurnFailure, TurnRequest } from "./index.js";

// `npm run fuzz` gives each property fresh inputs for a bounded time. FUZZ_SEED and FUZZ_PATH replay a failure.
const { MODE, FUZZ_SEED, FUZZ_PATH = "", FUZZ_SECONDS = "10" } = process.env;
const RUN =
  MODE === "fuzz"
    ? {
        seed: Number(FUZZ_SEED ?? Date.now()),
        path: FUZZ_PATH,
        numRuns: 1e9,
        interruptAfterTimeLimit: FUZZ_SECONDS * 1000,
      }
    : { seed: 1, numRuns: 500 };

function holds(title, arbitraries, predicate) {
  it(title, { timeout: 0 }, ({ annotate }) => {
    const result = fc.check(fc.property(...arbitraries, predicate), RUN);
    if (result.failed) throw new Error(fc.defaultReportMessage(result), { cause: result.errorInstance });
    return MODE === "fuzz" ? annotate(`${result.numRuns} inputs from seed ${result.seed}`) : undefined;
  });
}

// These generate JSON as text, so that it has the spacing, escapes and digits that `JSON.stringify` never writes.
const space = fc.constantFrom("", "", "", " ", "\n", "\t\r ");
const spaced = (text) => fc.tuple(space, text, space).map((parts) => parts.join(""));
const piece = fc.constantFrom(
  ...String.raw`a b A é 😀 ſ , : ] } [ { # ! \" \\ \/ \b \n \u0061 \u00E9 \ud83d \u0000 abcdefg`.split(" "),
  ...[" ", "\x7f", "\u2028", "\ufeff"],
);
const string = fc.array(piece, { maxLength: 8 }).map((pieces) => `"${pieces.join("")}"`);
const scalar = fc.constantFrom(..."true false null 0 -0 7 -1.50 1e3 2E-2 0.1e+400 12345678901234567890".split(" "));
const NAMES = String.raw`model mod\u0065l Model input stream ſtream store a \u0061 A __proto__ 1 tools`.split(" ");
const key = fc.oneof(fc.constantFrom(...NAMES.map((name) => `"${name}"`)), string);
const listOf = (value) =>
  fc.tuple(fc.array(spaced(value), { maxLength: 4 }), space).map(([all, gap]) => `[${all}${gap}]`);
const objectText = (members) => `{${members.map(([name, value]) => `${name}:${value}`)}}`;
const membersOf = (name, value, maxLength) =>
  fc.uniqueArray(fc.tuple(spaced(name), spaced(value)), { maxLength, selector: ([text]) => JSON.parse(text) });
const valueWith = (object) =>
  fc.letrec((tie) => ({ value: fc.oneof({ maxDepth: 3 }, scalar, string, listOf(tie("value")), object(tie("value"))) }))
    .value;
const looseObject = (value) => fc.array(fc.tuple(spaced(key), spaced(value)), { maxLength: 4 }).map(objectText);
const cleanValue = valueWith((value) => membersOf(key, value, 3).map(objectText));
const plainKey = string.filter((text) => !/[Aſ]/.test(text));
const cleanMembers = membersOf(plainKey, cleanValue, 6);
const wideObject = fc
  .array(fc.nat(400), { minLength: 14, maxLength: 20 })
  .map((names) => objectText(names.map((name) => [`"${name}"`, 0])));
const twinKeys = fc
  .subarray(['"a":1', '"b":2', '"\\u0061":3', '"/":4', '"\\/":5'])
  .chain((members) => fc.constantFrom(`{${members}}`, `{"k":[{${members}}]}`));
const longString = fc.array(piece, { maxLength: 80, size: "max" }).map((pieces) => `{"k":"${pieces.join("")}"}`);
const anyText = spaced(
  fc.oneof(
    looseObject(valueWith(looseObject)),
    cleanMembers.map(objectText),
    wideObject,
    twinKeys,
    longString,
    cleanValue,
  ),
);

const byte = fc.oneof(fc.constantFrom(...Buffer.from('"\\,:{}[]-+.0eEu \n\0\x1f')), fc.nat(255));
const mutation = fc.record({
  at: fc.nat(9999),
  drop: fc.constantFrom(0, 1, 1, 2, 9999),
  add: fc.array(byte, { maxLength: 2 }),
});
const mutate = (bytes, { at, drop, add }) =>
  Buffer.concat([
    bytes.subarray(0, at % (bytes.length + 1)),
    Buffer.from(add),
    bytes.subarray((at % (bytes.length + 1)) + drop),
  ]);
const mutated = (text) =>
  fc
    .tuple(text, fc.array(mutation, { minLength: 1, maxLength: 3 }))
    .map(([clean, all]) => all.reduce(mutate, Buffer.from(clean)));

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const ROUTING = {
  ...Object.fromEntries(
    ["type", "model", "previous_response_id", "prompt_cache_key"].map((name) => [name, ["String"]]),
  ),
  ...Object.fromEntries(["stream", "store", "background", "generate"].map((name) => [name, ["Boolean"]])),
  input: ["String", "Array"],
  client_metadata: ["Object"],
};

/** What `JSON.parse` makes of an object, unless it repeats a key or nests too deeply. */
function parseStrictly(text, maxDepth) {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  const open = [];
  for (const [token, name, colon] of text.matchAll(/("(?:[^"\\]|\\.)*")\s*(:)?|[[\]{}]/gs)) {
    if (colon && open.at(-1).has(JSON.parse(name))) return undefined;
    if (colon) open.at(-1).add(JSON.parse(name));
    if ((token === "{" || token === "[") && open.push(new Set()) > maxDepth) return undefined;
    if (token === "}" || token === "]") open.pop();
  }
  return isObject(value) ? value : undefined;
}

function isAmbiguous(body) {
  return Object.entries(body).some(([name, value]) => {
    if (Object.hasOwn(ROUTING, name))
      return value !== null && !ROUTING[name].includes(Object.prototype.toString.call(value).slice(8, -1));
    const lower = name.toUpperCase().toLowerCase();
    return lower !== name && (Object.hasOwn(body, lower) || Object.hasOwn(ROUTING, lower));
  });
}

function agreesWithJsonParse(bytes, maxDepth) {
  const body = isUtf8(bytes) ? parseStrictly(String(bytes).replace(/^\ufeff/, ""), maxDepth) : undefined;
  const read = () => TurnRequest.fromBytes(bytes, maxDepth);
  if (!body || isAmbiguous(body)) {
    expect(read).toThrow(expect.objectContaining({ name: "TurnFailure", blame: "client" }));
    return;
  }
  const request = read();
  expect(request.keys().sort()).toEqual(Object.keys(body).sort());
  for (const name of Object.keys(body)) expect(request.get(name)).toEqual(body[name]);
}

describe("the request scanner", () => {
  const depth = fc.constantFrom(256, 256, 1, 2, 3);
  const marked = fc.tuple(fc.constantFrom("", "", "", "\ufeff"), anyText).map((parts) => Buffer.from(parts.join("")));
  holds(
    "reads what JSON.parse reads, less repeated keys, deep nesting and ambiguous fields",
    [marked, depth],
    agreesWithJsonParse,
  );
  holds("agrees with JSON.parse on damaged bytes", [mutated(anyText), depth], agreesWithJsonParse);

  it("agrees with JSON.parse on every byte at every place of a string, a number and an escape", () => {
    const clean = Buffer.from(String.raw`{"a":["bcdefghij\u00e9\n",-10.5e+3,true],"k":null}`);
    for (let at = 0; at < clean.length; at++) {
      for (let added = 0; added < 256; added++) agreesWithJsonParse(mutate(clean, { at, drop: 1, add: [added] }), 256);
    }
  });
});

describe("the splicer", () => {
  const requestOf = (members) => TurnRequest.fromBytes(Buffer.from(objectText(members)));
  const change = fc.tuple(fc.oneof(fc.nat(5), plainKey), fc.option(cleanValue, { nil: undefined, freq: 2 }));

  holds(
    "sets and removes fields, and leaves every other field's bytes",
    [cleanMembers, fc.array(change)],
    (members, changes) => {
      const original = requestOf(members);
      const expected = new Map(
        members.map(([name, value]) => [JSON.parse(name), value.replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, "")]),
      );
      let request = original;
      for (const [which, text] of changes) {
        const name = JSON.parse(typeof which === "number" ? (members[which]?.[0] ?? '"new"') : which);
        request = request.with({ [name]: text && JSON.parse(text) });
        if (text) expected.set(name, JSON.stringify(JSON.parse(text)));
        else expected.delete(name);
      }
      expect(Object.keys(JSON.parse(request.bytes())).sort()).toEqual([...expected.keys()].sort());
      for (const view of [request, TurnRequest.fromBytes(request.bytes())]) {
        expect(new Map(view.keys().map((name) => [name, String(view.raw(name))]))).toEqual(expected);
      }
      expect(String(original.bytes())).toBe(objectText(members));
      expect(request.withFieldsOf(original, [...original.keys(), ...request.keys()]).toJSON()).toEqual(
        original.toJSON(),
      );
    },
  );

  holds(
    "splits a list into its elements' own bytes",
    [fc.array(fc.tuple(space, cleanValue, space)), space],
    (elements, gap) => {
      const list = Buffer.from(`[${elements.map((parts) => parts.join(""))}${gap}]`);
      expect([...elementsOf(list)].map(String)).toEqual(elements.map(([, text]) => text));
    },
  );

  const step = fc.tuple(cleanMembers.map(objectText), space, fc.constantFrom("keep", "drop", "replace"));
  holds(
    "maps input items, and keeps the bytes of those that are returned as they are",
    [fc.array(step, { maxLength: 5 })],
    (steps) => {
      const request = requestOf([
        ['"n"', "12345678901234567890"],
        ['"input"', `[${steps.map(([text, gap]) => gap + text + gap)}]`],
      ]);
      const actions = steps.map(([, , action]) => action);
      const mapped = request.mapInput((item: Item) => ({ keep: item, replace: { type: "new" } })[actions.shift()]);
      const expected = steps.flatMap(
        ([text, , action]) => ({ keep: [text], drop: [], replace: ['{"type":"new"}'] })[action],
      );
      const sent = TurnRequest.fromBytes(mapped.bytes());
      expect([...elementsOf(sent.raw("input"))].map(String)).toEqual(expected);
      expect(String(sent.raw("n"))).toBe("12345678901234567890");
    },
  );
});

describe("the event-type reader", () => {
  const KINDS = {
    "response.created": "preamble",
    "response.completed": "terminal",
    error: "terminal",
    keepalive: "out-of-band",
  };
  // Types of one length that differ in a few letters, as the cache must tell apart.
  const colliding = fc.array(fc.constantFrom("Aa", "BB"), { maxLength: 3 }).map((parts) => `"${parts.join("")}"`);
  const known = fc
    .constantFrom(...Object.keys(KINDS), "fSror", String.raw`\u0065rror`, "x".repeat(130))
    .map((type) => `"${type}"`);
  const event = fc
    .tuple(
      fc.oneof(known, colliding, string),
      cleanMembers,
      fc.nat(2),
      space,
      fc.constantFrom('"type"', '"type"', '"t\\u0079pe"'),
    )
    .map(([type, members, at, gap, name]) => objectText(members.toSpliced(at, 0, [name, gap + type])));

  holds("reads the type that JSON.parse reads, wherever it stands", [event], (text) => {
    const { type } = JSON.parse(text);
    expect(TurnEvent.fromBytes(Buffer.from(text))).toMatchObject({ type, kind: KINDS[type] ?? "output" });
  });

  holds(
    "reads damaged bytes rightly, or blames the upstream by the time their fields are read",
    [mutated(event)],
    (bytes) => {
      fc.pre(isUtf8(bytes));
      const type = parseStrictly(String(bytes), 256)?.type;
      if (typeof type === "string") expect(TurnEvent.fromBytes(bytes).type).toBe(type);
      else expect(() => TurnEvent.fromBytes(bytes).fields).toThrow(TurnFailure);
    },
  );
});
