import { once } from "node:events";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { answer, MIB, serve } from "../../test/harness.js";

const H2C = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAMAAABkAAQCAAAAAAIAAAAA" };

it("serves requests that offer h2c as plain HTTP, one after another on one connection", async () => {
  const gateway = await serve(answer);
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  onTestFinished(() => agent.destroy());
  const headers = { ...H2C, authorization: "Bearer a", "session-id": "s" };
  for (const [index, input] of ["hi", "x".repeat(4 * MIB), "hi"].entries()) {
    const post = request(`${gateway.url}/responses`, { method: "POST", agent, headers });
    const [reply] = await once(post.end(JSON.stringify({ stream: true, input })), "response");
    expect(await text(reply)).toContain("response.completed");
    expect(post.reusedSocket).toBe(index > 0);
    const { turn } = gateway.calls[index];
    expect([turn.request.get("input") === input, turn.headers["session-id"]]).toEqual([true, "s"]);
  }
});
