import { PAIRS, waitFor } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { createOfSize, spawnLimited } from "../test/limits/limited-gateway.js";
import { MIB } from "../test/limits/watched-gateway.js";
import { PAIR_TITLE } from "../test/support/pairs.js";

const LIMIT = 256 * MIB;

it.for(PAIRS)(`${PAIR_TITLE}: passes a request of 256 MiB by default, and not one byte more`, async (pair) => {
  const respond = ({ body }) => `${body.input.length} characters`;
  // The mock shares this process, and answers no ping while it parses.
  const timeouts = { ping: "1m" };
  const gateway = await spawnLimited({ upstream: pair.upstream, mock: { record: false }, timeouts });
  gateway.mock.account("a").set({ respond });
  const client = await gateway.connect({ via: pair.client });
  const envelopeBytes = createOfSize(100).length - JSON.parse(String(createOfSize(100))).input.length;
  await gateway.withstand(4 * 256, async () => {
    expect((await client.turn(createOfSize(LIMIT))).text).toBe(`${LIMIT - envelopeBytes} characters`);
  });
  const refusal = pair.client === "websocket" ? { closeCode: 1009 } : { status: 413 };
  expect(await client.turn(createOfSize(LIMIT + 1))).toMatchObject(refusal);
  await gateway.expectNothingHeld();
});

it.for(["websocket", "sse"])("refuses what 24 %s requests of 128 MiB have over the default of 1 GiB", async (via) => {
  const gateway = await spawnLimited({ upstream: "sse", mock: { record: false }, timeouts: { ping: "1m" } });
  gateway.mock.account("a").set({ readBytesPerSecond: MIB });
  const body = createOfSize(128 * MIB);
  const clients = await Promise.all(Array.from({ length: 24 }, () => gateway.connect({ via })));
  const codes = [];
  await gateway.withstand(4 * 1024, async () => {
    for (const client of clients) client.turn(body).then(({ error }) => codes.push(error?.code));
    // Each is refused, or whole and on its way up.
    const isSettled = async () =>
      (await (await gateway.fetch("/metrics")).text()).includes(
        `turnpike_account_running_turns{account="a"} ${24 - codes.length}\n`,
      );
    await waitFor(isSettled, 100_000);
  });
  expect(new Set(codes)).toEqual(new Set(["gateway_busy"]));
  expect(24 - codes.length).toBeGreaterThan(0);
  expect(24 - codes.length).toBeLessThanOrEqual(7);
  for (const client of clients) client.close();
  await gateway.expectNothingHeld();
});
