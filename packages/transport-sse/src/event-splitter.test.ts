import { createParser } from "eventsource-parser";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { EventSplitter } from "./event-splitter.js";

function split(chunks, maxBytes = Infinity) {
  const found = [];
  const splitter = new EventSplitter(maxBytes, (data) => found.push(data));
  for (const chunk of chunks) splitter.write(chunk);
  return found;
}

function cut(bytes, sizes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}

describe("EventSplitter", () => {
  it("finds the data that eventsource-parser finds, however the stream is cut", () => {
    const word = fc.constantFrom("data", "data:", "data: ", "dat", "event: x", ":", " ", "é😀", "{}");
    const line = fc.tuple(fc.array(word, { maxLength: 3 }), fc.constantFrom("\n", "\r\n", "\r"));
    const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
    const property = fc.property(fc.array(line, { size: "medium" }), sizes, fc.boolean(), (lines, sizes, marked) => {
      // The comment at the end tells the other parser that a last CR is a whole line end.
      const text = `${lines.map(([words, end]) => words.join("") + end).join("")}:\n`;
      const expected = [];
      createParser({ onEvent: ({ data }) => expected.push(data.replaceAll("\n", " ")) }).feed(text);
      expect(split(cut(Buffer.from(marked ? `\uFEFF${text}` : text), sizes)).map(String)).toEqual(expected);
    });
    fc.assert(property, { seed: 7, numRuns: 2000 });
  });

  it("gives views of what it received", () => {
    const chunk = Buffer.from("data: abc\n\n");
    const [data] = split([chunk]);
    chunk.write("x", 6);
    expect(String(data)).toBe("xbc");
  });

  it.each([1, 100])("takes an event of exactly the limit and refuses one byte more, in chunks of %i", (size) => {
    const event = (length) => cut(Buffer.from(`data: ${"x".repeat(length)}\r\n\r\n`), [size]);
    expect(split([...event(20), ...event(20)], 20)).toHaveLength(2);
    expect(() => split(event(21), 20)).toThrow("more than 20 bytes");
  });
});
