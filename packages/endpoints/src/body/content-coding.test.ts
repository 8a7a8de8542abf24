import { randomBytes } from "node:crypto";
import { brotliCompressSync, constants, deflateSync, gzipSync } from "node:zlib";
import { Encoder } from "@toondepauw/node-zstd";
import { describe, expect, it } from "vitest";
import { answer, MIB, serve } from "../../test/harness.js";

const zstd = (bytes) => new Encoder(3).encodeSync(Buffer.from(bytes));
const br = (bytes) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
const post = (gateway, coding, body) =>
  gateway.fetch("/v1/responses", { method: "POST", body, headers: { "content-encoding": coding } });

describe.each(Object.entries({ zstd, gzip: gzipSync, deflate: deflateSync, br }))("a %s body", (coding, encode) => {
  it.each([
    ["small", "hello"],
    ["large", randomBytes(2 * MIB).toString("base64")],
    ["highly repetitive", "ab".repeat(3 * MIB)],
  ])("arrives whole when it is %s", async (_, input) => {
    const gateway = await serve(answer);
    const json = Buffer.from(JSON.stringify({ input }));
    expect((await post(gateway, coding, encode(json))).status).toBe(200);
    expect(gateway.calls[0].turn.request.bytes().equals(json)).toBe(true);
  });

  it("gets 400 when it is corrupt or cut short", async () => {
    const gateway = await serve(answer);
    for (const body of ["not compressed at all", encode(JSON.stringify({ input: "hello there" })).subarray(0, -3)]) {
      const response = await post(gateway, coding, body);
      expect([response.status, (await response.json()).error.code]).toEqual([400, "invalid_content_encoding"]);
    }
  });

  it.each([1000, 2 * MIB])("is held to a limit of %i bytes exactly", async (maxMessageBytes) => {
    const gateway = await serve(answer, { limits: { maxMessageBytes } });
    expect((await post(gateway, coding, encode("{}".padEnd(maxMessageBytes)))).status).toBe(200);
    expect((await post(gateway, coding, encode("{}".padEnd(maxMessageBytes + 1)))).status).toBe(413);
  });

  it("gets 413 as a bomb without holding its output, and 503 when there is no room for it", async () => {
    const gateway = await serve(answer, { limits: { maxMessageBytes: 32 * MIB, maxInFlightBytes: 4 * MIB } });
    expect((await post(gateway, coding, encode(Buffer.alloc(40 * MIB)))).status).toBe(413);
    expect((await post(gateway, coding, encode(Buffer.alloc(8 * MIB)))).status).toBe(503);
  });
});

it("answers an unknown coding with 415", async () => {
  expect((await post(await serve(answer), "lzma", "{}")).status).toBe(415);
});

describe("zstd frames", () => {
  const block = (type, size, last) => Buffer.from(Uint32Array.of((size << 3) | (type << 1) | last).buffer, 0, 3);
  /** A frame that states no size. */
  const frame = (window, ...blocks) => Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, window]), ...blocks]);

  it("reads several frames, skippable ones and ones of no stated size", async () => {
    const gateway = await serve(answer);
    const skippable = Buffer.from([0x53, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9]);
    const body = Buffer.concat([zstd('{"a":'), skippable, frame(0x58, block(0, 2, 1), Buffer.from("1}"))]);
    expect((await post(gateway, "zstd", body)).status).toBe(200);
    expect(gateway.calls[0].turn.request.get("a")).toBe(1);
  });

  it("refuses a bomb in many frames, a flood of empty blocks and a window of 2 GiB", async () => {
    const gateway = await serve(answer, { limits: { maxMessageBytes: 4 * MIB } });
    const frames = Buffer.concat(Array(10_000).fill(zstd(Buffer.alloc(MIB))));
    expect((await post(gateway, "zstd", frames)).status).toBe(413);
    expect((await post(gateway, "zstd", frame(0x58, Buffer.alloc(3 * MIB)))).status).toBe(413);
    expect((await post(gateway, "zstd", frame(0xa8, block(0, 2, 1), Buffer.from("{}")))).status).toBe(400);
  });

  it("takes a body that was flushed in thousands of small blocks, and holds it to the limit exactly", async () => {
    const lines = Array.from({ length: 5000 }, (_, index) => `line ${index} of a long and repetitive text `.repeat(4));
    const body = Buffer.concat(['{"input":"', ...lines, '"}'].map(zstd));
    const size = JSON.stringify({ input: lines.join("") }).length;
    const gateway = await serve(answer, { limits: { maxMessageBytes: size, maxInFlightBytes: 4 * MIB } });
    expect((await post(gateway, "zstd", body)).status).toBe(200);
    expect(gateway.calls[0].turn.request.get("input")).toBe(lines.join(""));
    gateway.settings.limits.maxMessageBytes--;
    expect((await post(gateway, "zstd", body)).status).toBe(413);
  });
});
