import { randomBytes } from "node:crypto";
import zlib from "node:zlib";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { PerMessageDeflate } from "ws";
import { COMPLETED, digest, MIB, transportTo, wsUpstream } from "../test/harness.js";

const deflating = { offersDeflate: true };
const delta = (text) => JSON.stringify({ type: "response.output_text.delta", delta: text });
/** Repeats from further back than a small window reaches. */
const prose = (bytes) =>
  randomBytes(1500)
    .toString("hex")
    .replaceAll("a", " é")
    .repeat(bytes / 3000);
const compressedFrame = (payload) => Buffer.concat([Buffer.from([0xc1, payload.length]), payload]);

describe("the private seams of ws and zlib", () => {
  it.each([
    {},
    { serverNoContextTakeover: true, clientNoContextTakeover: true },
    { serverMaxWindowBits: 9, clientMaxWindowBits: 9 },
    { serverMaxWindowBits: 8, clientMaxWindowBits: 8 },
  ])("exchange messages of every size with a stock ws server that agrees to %o", async (parameters) => {
    const events = [delta("again"), delta("again"), delta(prose(70_000)), delta(prose(5 * MIB)), delta("again")];
    const received = [];
    const url = await wsUpstream(
      (ws, message) => {
        received.push(digest(message));
        for (const event of events) ws.send(event);
        for (const piece of [COMPLETED.slice(0, 9), "", COMPLETED.slice(9)]) ws.send(piece, { fin: false });
        ws.send("", { fin: true });
      },
      { ...parameters, threshold: 0 },
    );
    const { run } = transportTo(url);
    const mixed = prose(300_000) + randomBytes(600_000).toString("base64");
    for (const input of [prose(9000), "tiny", mixed, prose(9000)]) {
      const { turn, events: got } = await run({ type: "response.create", input }, deflating);
      expect(received.at(-1)).toBe(digest(turn.request.bytes()));
      const expected = [...events, COMPLETED].map((event) => digest(Buffer.from(event)));
      expect(got.slice(-6).map(({ bytes }) => digest(bytes))).toEqual(expected);
    }
  });

  it("take the place of ws's own codec, and shrink both text and base64", async () => {
    const spies = ["compress", "decompress"].map((name) => vi.spyOn(PerMessageDeflate.prototype, name));
    onTestFinished(() => void vi.restoreAllMocks());
    const wireBytes = [];
    const url = await wsUpstream((ws, _message, tcp) => {
      wireBytes.push(tcp.bytesRead);
      ws.send(COMPLETED);
    }, true);
    const { run } = transportTo(url);
    await run({ input: prose(MIB) }, { ...deflating, session: "text" });
    await run({ input: randomBytes(0.75 * MIB).toString("base64") }, deflating);
    expect(wireBytes[0]).toBeLessThan(0.1 * MIB);
    expect(wireBytes[1]).toBeLessThan(0.77 * MIB);
    for (const spy of spies)
      expect(new Set(spy.mock.contexts.map(({ _isServer }) => _isServer))).toEqual(new Set([true]));
  });

  it("read thousands of compressed events that arrive in one write", async () => {
    const flushed = (text) => zlib.deflateRawSync(text, { finishFlush: zlib.constants.Z_SYNC_FLUSH }).subarray(0, -4);
    const texts = [...Array.from({ length: 20_000 }, (_, index) => delta(`${index}`)), COMPLETED];
    const frames = Buffer.concat(texts.map((text) => compressedFrame(flushed(text))));
    const { run } = transportTo(await wsUpstream((_ws, _message, tcp) => tcp.write(frames), true));
    expect((await run({}, deflating)).events.slice(2).map(({ bytes }) => String(bytes))).toEqual(texts);
  });

  it("read messages that each end their deflate stream", async () => {
    const texts = [delta("one"), delta("two"), COMPLETED];
    const frames = Buffer.concat(texts.map((text) => compressedFrame(zlib.deflateRawSync(text))));
    const { run } = transportTo(await wsUpstream((_ws, _message, tcp) => tcp.write(frames), true));
    expect((await run({}, deflating)).events.slice(2).map(({ bytes }) => String(bytes))).toEqual(texts);
  });

  it("fail the turn on a corrupt deflate stream", async () => {
    const corrupt = compressedFrame(Buffer.from([0xff, 0xff, 0xff]));
    const { start } = transportTo(await wsUpstream((_ws, _message, tcp) => tcp.write(corrupt), true));
    expect(await start({}, deflating).ended).toMatchObject({ blame: "socket", reason: "protocol" });
  });
});
