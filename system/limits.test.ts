import { PAIRS } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { createOfSize, spawnLimited } from "../test/limits/limited-gateway.js";
import { MIB } from "../test/limits/watched-gateway.js";
import { PAIR_TITLE } from "../test/support/pairs.js";

const LIMIT = 256 * MIB;

it.for(PAIRS)(`${PAIR_TITLE}: passes a request of 256 MiB by default, and not one byte more`, async (pair) => {
  const respond = ({ body }) => `${body.input.length} characters`;
  // The mock shares this process, and answers no ping while it parses.
  const timeouts = { ping: "1m" };
  const gateway = await spawnLimited({ upstream: pair.upstream, mock: { record: false, respond }, timeouts });
  const client = await gateway.connect({ via: pair.client });
  const envelopeBytes = createOfSize(100).length - JSON.parse(String(createOfSize(100))).input.length;
  await gateway.withstand(4 * 256, async () => {
    expect((await client.turn(createOfSize(LIMIT))).text).toBe(`${LIMIT - envelopeBytes} characters`);
  });
  const refusal = pair.client === "websocket" ? { closeCode: 1009 } : { status: 413 };
  expect(await client.turn(createOfSize(LIMIT + 1))).toMatchObject(refusal);
  await gateway.expectNothingHeld();
});
