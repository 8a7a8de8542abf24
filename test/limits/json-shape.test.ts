import { describe, expect, it } from "vitest";
import { spawnLimited } from "./limited-gateway.js";

const MAX_VALUES = 1_000_000;
/** The object itself and its three other fields. */
const OTHER_VALUES = 4;

const create = (fields: string) => `{"type":"response.create","model":"mock-model","stream":true,${fields}}`;
const nested = (levels: number) => `"text":${"[".repeat(levels - 1)}${"]".repeat(levels - 1)}`;
const keys = (count: number) => Array.from({ length: count }, (_, index) => `"k${index}":0`).join();
const items = (count: number) => `[${"{},".repeat(count - 1)}{}]`;
const refusal = (words: string) => ({ status: 400, error: { message: expect.stringContaining(words) } });

describe.each(["websocket", "sse"])("a %s client", (via) => {
  it("may nest 256 levels, is refused at 257 or five million, and can go on", async () => {
    const gateway = await spawnLimited();
    const client = await gateway.connect({ via });
    await gateway.withstand(96, async () => {
      expect(await client.turn(create(nested(257)))).toMatchObject(refusal("deeper than 256"));
      expect(await client.turn(create(nested(5_000_000)))).toMatchObject(refusal("deeper than 256"));
      expect((await client.turn(create(nested(256)))).text).toBe("Hello from a.");
    });
  });

  it("is refused millions of keys or items wherever they stand, and can go on", async () => {
    const gateway = await spawnLimited();
    const client = await gateway.connect({ via });
    const [manyKeys, manyItems] = [keys(3_000_000), items(8_000_000)];
    await gateway.withstand(288, async () => {
      expect(await client.turn(create(manyKeys))).toMatchObject(refusal("1024 top-level fields"));
      for (const fields of [
        `"client_metadata":{${manyKeys}}`,
        `"input":${manyItems}`,
        `"conversation":${manyItems}`,
        `"stream_id":${manyItems}`,
      ]) {
        expect(await client.turn(create(fields))).toMatchObject(refusal(`more than ${MAX_VALUES} values`));
      }
      expect((await client.turn({ input: "hi" })).text).toBe("Hello from a.");
    });
  });

  it("may send a million values, and not one more", async () => {
    const gateway = await spawnLimited({ upstream: "websocket" });
    const client = await gateway.connect({ via });
    const inMetadata = (values: number) => create(`"client_metadata":{${keys(values - OTHER_VALUES - 1)}}`);
    const inInput = (values: number) => create(`"input":${items(values - OTHER_VALUES - 1)}`);
    for (const withValues of [inMetadata, inInput]) {
      expect(await client.turn(withValues(MAX_VALUES + 1))).toMatchObject(refusal(`more than ${MAX_VALUES} values`));
      expect((await client.turn(withValues(MAX_VALUES))).error).toBeUndefined();
    }
  });

  it("may have more fields in an item or in client_metadata than at the top", async () => {
    const gateway = await spawnLimited({ account: { id: "a", kind: "codex" } });
    const wide = keys(2000);
    const fields = `"client_metadata":{${wide}},"input":[{"role":"system","content":"hi",${wide}}]`;
    expect((await (await gateway.connect({ via })).turn(create(fields))).error).toBeUndefined();
  });
});
