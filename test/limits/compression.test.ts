import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { Encoder } from "@toondepauw/node-zstd";
import { faults } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { createOfSize, spawnLimited } from "./limited-gateway.js";
import { closeFrame, FRAME, frame, rawSocket, repeated } from "./raw-client.js";
import { KIB, MIB } from "./watched-gateway.js";

const zstd = (bytes: Buffer) => new Encoder(3).encodeSync(bytes);
const br = (bytes: Buffer) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } });
const CODINGS = { zstd, gzip: gzipSync, deflate: deflateSync, br };

const MEBIBYTE = Buffer.alloc(MIB, "ab");
const rawDeflateBomb = () => repeated(deflateRawSync(MEBIBYTE, { finishFlush: constants.Z_FULL_FLUSH }), 1024);
/** Each is at most about 1 MiB, and inflates past the default limit. */
const BOMBS = {
  zstd: () => repeated(zstd(MEBIBYTE), 65_536 / 8),
  gzip: () => repeated(gzipSync(MEBIBYTE), 1024),
  deflate: () => Buffer.concat([deflateSync("").subarray(0, 2), rawDeflateBomb()]),
  br: () => br(Buffer.alloc(257 * MIB)),
};

describe.each(["websocket", "sse"])("over a %s upstream", (upstream) => {
  it("serves each coding up to the limit, and answers 413, 400 and 415 for the rest", async () => {
    const { connect, mock } = await spawnLimited({ upstream, limits: { maxMessage: "2MiB" } });
    const client = await connect({ via: "sse" });
    const post = (coding: string, body: Buffer) => client.turn(body, { "content-encoding": coding });
    const atLimit = createOfSize(2 * MIB, "some words ");
    for (const [coding, encode] of Object.entries(CODINGS)) {
      expect((await post(coding, encode(atLimit))).text, coding).toBe("Hello from a.");
      expect(mock.requests.at(-1)?.body.input === JSON.parse(String(atLimit)).input).toBe(true);
      expect((await post(coding, encode(createOfSize(2 * MIB + 1)))).status, coding).toBe(413);
      expect((await post(coding, encode(atLimit).subarray(0, -9))).status, coding).toBe(400);
    }
    expect((await post("lzma", atLimit)).status).toBe(415);
    expect(mock.requests.map(({ transport }) => transport)).toEqual(new Array(4).fill(upstream));
  });
});

it.each([
  [true, [undefined, "zstd"]],
  [false, [undefined, undefined]],
])("with zstd: %s, a body just under 16 KiB and one just over go up as %j", async (isOn, codings) => {
  const { connect, mock } = await spawnLimited({ upstream: "sse", account: { id: "a", zstd: isOn } });
  const client = await connect();
  for (const bytes of [16 * KIB, 16 * KIB + 100])
    expect((await client.turn(createOfSize(bytes))).error).toBeUndefined();
  expect(mock.requests.map(({ headers }) => headers["content-encoding"])).toEqual(codings);
  expect(mock.requests.map(({ raw }) => raw.length > 16 * KIB)).toEqual([false, true]);
});

it.each(Object.entries(BOMBS))("refuses four %s bombs at once without spending the memory", async (coding, make) => {
  const gateway = await spawnLimited();
  const client = await gateway.connect({ via: "sse" });
  const bomb = make();
  await gateway.withstand(224, async () => {
    const results = await Promise.all([1, 2, 3, 4].map(() => client.turn(bomb, { "content-encoding": coding })));
    expect(results.map(({ error }) => error?.code)).toEqual(new Array(4).fill("request_too_large"));
  });
  await gateway.expectNothingHeld();
});

it("closes four sockets that each send a deflate bomb with 1009, without spending the memory", async () => {
  const gateway = await spawnLimited();
  const bomb = frame(FRAME.deflated, rawDeflateBomb());
  const send = async () => {
    const { socket, receives } = await rawSocket(gateway);
    socket.write(bomb);
    await receives(closeFrame(1009, "request_too_large"));
  };
  await gateway.withstand(224, () => Promise.all([1, 2, 3, 4].map(send)));
});

it("takes a deflated message of exactly the limit, and not one byte more", async () => {
  const client = await (await spawnLimited({ limits: { maxMessage: "2MiB" } })).connect({ deflate: true });
  expect((await client.turn(createOfSize(2 * MIB))).text).toBe("Hello from a.");
  expect((await client.turn(createOfSize(2 * MIB + 1))).closeCode).toBe(1009);
});

it("stops inflating an upstream's bomb at the limit, and saves the turn", async () => {
  const gateway = await spawnLimited({ limits: { maxMessage: "4MiB" } });
  const account = gateway.mock.account("a");
  account.once(faults.events([`{"type":"response.in_progress","padding":"${"x".repeat(160 * MIB)}"}`]));
  await gateway.withstand(96, async () => {
    expect((await (await gateway.connect()).turn({ input: "hi" })).text).toBe("Hello from a.");
  });
  expect([account.handshakes[0].deflateAgreed, account.requests.length]).toEqual([true, 2]);
});
