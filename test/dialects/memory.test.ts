import { request } from "node:http";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { faults } from "@turnpike/testkit";
import { describe, expect, it, vi } from "vitest";
import { DIALECTS, HI, output, start } from "./support.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");
const MIB = 2 ** 20;

function bufferBytes() {
  // Buffers are freed in the background, and a collection waits for the one before it.
  collectGarbage();
  collectGarbage();
  return process.memoryUsage().arrayBuffers;
}

describe.each(DIALECTS)("the memory of a $name turn", (dialect) => {
  it("counts toward maxInFlight at its translated size", async () => {
    const { post, mock } = await start({ limits: { maxInFlight: "1MiB" } });
    // About 0.6 MiB each. Many short messages more than double when they become items.
    const long = [{ role: "user", content: "x".repeat(0.6 * MIB) }];
    expect((await post(dialect, { messages: long })).status).toBe(200);
    expect((await post(dialect, { messages: Array(20_000).fill(HI[0]) })).status).toBe(503);
    expect(mock.requests).toHaveLength(1);
  });

  it("is one copy of the request, with items restored and a delta sent", async () => {
    const gateway = await start({ pair: { client: "sse", upstream: "websocket" } });
    const items = [output.reasoning([], { encrypted_content: gateway.a.encryptedContent }), output.call("{}")];
    gateway.a.once(faults.answer({ items }));
    const messages = [{ role: "user", content: "x".repeat(8 * MIB) }];
    const tools = [dialect.tool()];
    messages.push(...dialect.followUp(await dialect.ask(gateway, { messages, tools }, false)));
    const body = Buffer.from(JSON.stringify({ ...dialect.base, messages, tools }));
    gateway.a.once(faults.stall());

    const before = bufferBytes();
    const call = request(`${gateway.origin}${dialect.path}`, { method: "POST", headers: { "x-api-key": gateway.key } });
    call.on("error", () => {}).end(body);
    await vi.waitFor(() => expect(gateway.mock.requests).toHaveLength(2), 10_000);
    const copies = (bufferBytes() - before) / body.length;
    call.destroy();
    expect(gateway.mock.requests[1].body.previous_response_id).toBeDefined();
    expect(copies).toBeLessThan(1.5);
  });
});
