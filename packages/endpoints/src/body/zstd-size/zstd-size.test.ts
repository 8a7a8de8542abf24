import { readFileSync } from "node:fs";
import { Decoder, Encoder } from "@toondepauw/node-zstd";
import fc from "fast-check";
import { expect, it } from "vitest";
import { zstdBound, zstdSize } from "./zstd-size.js";

const TEXT = readFileSync(new URL("../../../../../package-lock.json", import.meta.url));
const NO_LIMIT = Number.POSITIVE_INFINITY;

const piece = fc.oneof(
  fc.tuple(fc.nat(TEXT.length), fc.nat(TEXT.length)).map(([start, length]) => TEXT.subarray(start, start + length)),
  fc.tuple(fc.nat(300_000), fc.string({ minLength: 1 })).map(([length, fill]) => Buffer.alloc(length, fill)),
  fc.uint8Array({ maxLength: 3000, size: "max" }).map((bytes) => Buffer.from(bytes)),
  fc.string({ unit: fc.constantFrom("a", "b", "abc"), maxLength: 3000, size: "max" }).map((text) => Buffer.from(text)),
);
const frame = fc
  .tuple(fc.array(piece, { maxLength: 5 }), fc.integer({ min: 1, max: 17 }))
  .map(([pieces, level]) => new Encoder(level).encodeSync(Buffer.concat(pieces)));
const decodedSize = (bytes) => new Decoder().decodeSync(bytes).length;

it("measures exactly what the decoder makes, and never bounds it lower", async () => {
  const isExact = fc.asyncProperty(fc.array(frame, { minLength: 1, maxLength: 3 }), async (frames) => {
    const bytes = Buffer.concat(frames);
    expect(await zstdSize(bytes, NO_LIMIT)).toBe(decodedSize(bytes));
    expect(zstdBound(bytes, NO_LIMIT)).toBeGreaterThanOrEqual(decodedSize(bytes));
  });
  await fc.assert(isExact, { seed: 7, numRuns: 100 });
});

it("never measures damaged data as less than the decoder makes of it", async () => {
  const intact = new Encoder(3).encodeSync(TEXT.subarray(0, 2000));
  let accepted = 0;
  for (let bit = 0; bit < intact.length * 8; bit++) {
    const damaged = Buffer.from(intact);
    damaged[bit >> 3] ^= 1 << (bit & 7);
    const [measured, decoded] = await Promise.allSettled([zstdSize(damaged, NO_LIMIT), new Decoder().decode(damaged)]);
    if (measured.status === "rejected" || decoded.status === "rejected") continue;
    accepted++;
    expect(measured.value).toBeGreaterThanOrEqual(decoded.value.length);
  }
  expect(accepted).toBeGreaterThan(100);
});
