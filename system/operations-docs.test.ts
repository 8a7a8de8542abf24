import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { DEFAULT_LIMITS, DEFAULT_TIMEOUTS } from "@turnpike/core";
import { createGate, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { DEFAULT_ADDRESS, urlOf } from "../packages/cli/src/address.js";
import { codeBlocksIn } from "../test/support/code-blocks.js";
import { accessTo } from "../test/support/gateway-access.js";
import { accountsOn, scratchDir, spawnGateway, startMock, writeConfig } from "../test/support/index.js";
import { freePort } from "./support/free-port.js";
import { startNginx } from "./support/nginx.js";
import { startPool } from "./support/pool.js";
import { cleanEnvironment, ROOT, runProgram } from "./support/programs.js";

const HI = { input: "Hi." };
const blockIn = (language) =>
  codeBlocksIn(join(ROOT, "docs/operations.md")).find((block) => block.language === language).code;

/** Runs a `turnpike serve` command line, with a config for the mock in place of the one under /etc. */
async function serveAs([program, command, ...args]) {
  expect(`${program} ${command}`).toMatch(/(^|\/)turnpike serve$/);
  const mock = await startMock();
  const file = writeConfig(scratchDir(), { accounts: accountsOn(mock, ["a"]) });
  const gateway = await spawnGateway({ args: args.map((word) => word.replace(/^\/etc\/.*\.yaml$/, file)) });
  return { gateway, a: mock.account("a") };
}

describe("the nginx block", () => {
  const site = blockIn("nginx");

  async function behindNginx() {
    const { gateway, a } = await startPool({ respond: () => "Hello there." });
    const address = `127.0.0.1:${await freePort()}`;
    expect(site).toContain(`proxy_pass ${urlOf(DEFAULT_ADDRESS)};`);
    expect(site).toContain("server {");
    await startNginx(
      site.replace(urlOf(DEFAULT_ADDRESS), gateway.origin).replace("server {", `server { listen ${address};`),
    );
    return { a, ...accessTo(`http://${address}`, gateway.key, "websocket") };
  }

  describe.each(["websocket", "sse"])("over %s", (via) => {
    it("passes output on while the turn still runs", async () => {
      const { a, connect } = await behindNginx();
      const gate = createGate();
      a.once(faults.hold(gate, "firstDelta"));
      const turn = (await connect({ via })).start(HI);

      await waitFor(() => turn.events.some(({ type }) => type === "response.output_text.delta"));
      gate.release();
      expect(await turn.result).toMatchObject({ status: 200, text: "Hello there.", error: undefined });
    });

    it("passes a request of 8 MiB", async () => {
      const { a, connect } = await behindNginx();
      const input = randomBytes(4 * 2 ** 20).toString("hex");
      expect(await (await connect({ via })).turn({ input })).toMatchObject({ status: 200, text: "Hello there." });
      expect(JSON.stringify(a.requests[0].body).includes(input)).toBe(true);
    });
  });

  it("allows the size and the time that the gateway does by default", () => {
    expect(site).toContain(`client_max_body_size ${DEFAULT_LIMITS.maxMessageBytes / 2 ** 20}m;`);
    expect(site).toContain(`proxy_read_timeout ${DEFAULT_TIMEOUTS.turnMs / 60_000}m;`);
  });
});

describe("the systemd unit", () => {
  const unit = blockIn("ini");
  const setting = (name) => new RegExp(`^${name}=(.+)$`, "m").exec(unit)[1];

  it("passes systemd-analyze verify without a warning", () => {
    const installed = unit.replace("/usr/local/bin/turnpike", join(ROOT, "bin/turnpike.js"));
    const file = join(scratchDir({ "turnpike.service": installed }), "turnpike.service");
    // A misspelt key is only a warning, and leaves the exit code at 0.
    const { error, status, stderr } = spawnSync("systemd-analyze", ["verify", "--recursive-errors=no", file], {
      encoding: "utf8",
    });
    expect({ error, status, stderr }).toEqual({ error: undefined, status: 0, stderr: "" });
  });

  it("starts the gateway, and reloads it", async () => {
    const { gateway } = await serveAs(setting("ExecStart").split(" "));
    const env = { ...cleanEnvironment(), MAINPID: String(gateway.child.pid) };
    await runProgram("sh", ["-c", setting("ExecReload")], { cwd: gateway.dir, env });
    await waitFor(() => gateway.logs().some(({ trigger }) => trigger === "SIGHUP"));
    expect((await (await gateway.connect()).turn(HI)).text).toBe("Hello from a.");
  });

  it("waits longer than the default drain", () => {
    expect(setting("TimeoutStopSec") * 1000).toBeGreaterThan(DEFAULT_TIMEOUTS.drainMs);
  });
});
