import { setTimeout as sleep } from "node:timers/promises";
import zlib from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Sender } from "ws";
import { COMPLETED, transportTo, wsUpstream } from "../test/harness.js";

const [CONTINUATION, TEXT, PING] = [0, 1, 9];
const deflating = { offersDeflate: true };
const delta = (text) => JSON.stringify({ type: "response.output_text.delta", delta: text });
const deflate = (bytes) => zlib.deflateRawSync(bytes, { finishFlush: zlib.constants.Z_SYNC_FLUSH }).subarray(0, -4);
const frame = (payload, options = {}) =>
  Buffer.concat(Sender.frame(Buffer.from(payload), { opcode: TEXT, fin: true, ...options }));

/** With a ping between the fragments, whose payload would itself pass for a short frame. */
function framesOf({ text, isDeflated, isFragmented }) {
  const payload = isDeflated ? deflate(text) : Buffer.from(text);
  if (!isFragmented) return [frame(payload, { rsv1: isDeflated })];
  return [
    frame(payload.subarray(0, 5), { rsv1: isDeflated, fin: false }),
    frame(frame(delta("no event")), { opcode: PING }),
    frame(payload.subarray(5), { opcode: CONTINUATION }),
  ];
}

/** An upstream that answers with these reads. */
async function turnOf(reads, options) {
  const url = await wsUpstream(async (_ws, _message, tcp) => {
    for (const read of reads) await sleep(tcp.write(read) ? 1 : 5);
  }, true);
  return transportTo(url, options).start({}, deflating);
}

describe("short frames", () => {
  it("keep their place among frames of every other kind, wherever the reads are cut", async () => {
    const lengths = [125, 126, 127, 65_535, 65_536].map((bytes) => bytes - delta("").length);
    const message = fc.record({
      text: fc
        .oneof(
          fc.string({ unit: "grapheme" }),
          fc.constantFrom(...lengths).map((length) => "x".repeat(length)),
        )
        .map(delta),
      isDeflated: fc.boolean(),
      isFragmented: fc.constantFrom(false, false, true),
    });
    const cuts = fc.array(fc.record({ frame: fc.nat(), offset: fc.nat(6) }), { maxLength: 8 });
    const property = fc.asyncProperty(fc.array(message, { maxLength: 12 }), cuts, async (messages, chosen) => {
      const frames = [...messages.flatMap(framesOf), frame(COMPLETED)];
      const bytes = Buffer.concat(frames);
      const places = chosen.map((cut) => Buffer.concat(frames.slice(0, cut.frame % frames.length)).length + cut.offset);
      const starts = [0, ...places.sort((one, other) => one - other)];
      const turn = await turnOf(starts.map((start, index) => bytes.subarray(start, starts[index + 1])));
      expect(await turn.ended).toBeUndefined();
      const got = turn.events.slice(2).map((event) => String(event.bytes));
      expect(got).toEqual([...messages.map(({ text }) => text), COMPLETED]);
    });
    await fc.assert(property, { seed: 16, numRuns: 100 });
  });

  const notUtf8 = Buffer.from(delta("\xff"), "latin1");
  it.each([
    ["is not UTF-8", [frame(notUtf8)], /invalid UTF-8/],
    ["inflates to what is not UTF-8", [frame(deflate(notUtf8), { rsv1: true })], /invalid UTF-8/],
    ["is past the limit", [frame(delta("x".repeat(1000)))], /more than 1000 bytes/],
    ["inflates past the limit", [frame(deflate(delta("x".repeat(1000))), { rsv1: true })], /more than 1000 bytes/],
    ["is masked", [frame(delta("x"), { mask: true })], /MASK must be clear/],
    ["comes in the middle of another message", [frame("{", { fin: false }), frame(delta("x"))], /invalid opcode/],
  ])("fail the turn when one %s", async (_, reads, message) => {
    const turn = await turnOf([...reads, frame(COMPLETED)], { limits: { maxMessageBytes: 1000 } });
    expect(await turn.ended).toMatchObject({ reason: "protocol", message: expect.stringMatching(message) });
    expect(turn.types()).not.toContain("response.output_text.delta");
  });
});
