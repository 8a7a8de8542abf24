import { waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { runTurnpike, spawnTurnpike } from "./support/index.js";

describe("turnpike demo", () => {
  it("plays four faults, prints what the gateway and the client did, and exits", async () => {
    const { code, stdout, stderr } = await runTurnpike(["demo"]);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });

    const timelines = stdout
      .split(/^\d\. .*$/m)
      .slice(1)
      .map((scene) => [...scene.matchAll(/\d+ ms +(.*)/g)].map(([, line]) => line.replace(/ +/g, " ")));
    const whole = "client 1 × response.created → Hello from the mock. → response.completed";
    const overSse = "gateway account a, SSE completed";
    expect(timelines).toEqual([
      [
        "gateway account a, WebSocket, deflate status 400 at the handshake",
        "gateway account a, WebSocket, no deflate completed",
        whole,
      ],
      [
        "gateway account a, WebSocket, deflate broken before output",
        "gateway account b, WebSocket, deflate completed",
        whole,
      ],
      ["gateway account a, WebSocket, deflate status 403 at the handshake", overSse, whole, overSse, whole],
      [
        "gateway account a, WebSocket, deflate broken after output",
        "client 1 × response.created → deploy() → error 502",
      ],
    ]);
  });

  it("with --watch serves the dashboard over traffic and quota, until it is interrupted", async () => {
    const { child, output, exited } = spawnTurnpike(["demo", "--watch"]);
    const [, url, key] = await waitFor(() => /Dashboard +(\S+)\s+Admin key +(\S+)\n/.exec(output.stdout));
    const api = async (path) =>
      (await fetch(`${url}api/${path}`, { headers: { authorization: `Bearer ${key}` } })).json();

    expect(await (await fetch(url)).text()).toContain("<title>");
    await waitFor(async () => (await api("usage?by=client")).totals.length === 4);
    // The faults are random, and an account whose first request meets one cools for 20 s before it reports a quota.
    await waitFor(async () => (await api("accounts")).accounts.every(({ quota }) => quota.length > 0), 100_000);

    child.kill("SIGINT");
    expect({ code: await exited, stderr: output.stderr }).toEqual({ code: 0, stderr: "" });
  });
});
