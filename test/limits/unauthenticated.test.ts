import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";
import { waitFor } from "@turnpike/testkit";
import { expect, it, onTestFinished } from "vitest";
import { accessTo, CLIENT_KEY } from "../support/gateway-access.js";
import { accountsOn, startMock } from "../support/index.js";
import { scratchDir } from "../support/scratch.js";
import { writeConfig } from "../support/spawn-gateway.js";
import { rawRequest } from "./raw-client.js";

const EXECUTABLE = fileURLToPath(new URL("../../bin/turnpike.js", import.meta.url));
const DESCRIPTORS = 256;

async function serveWithFewDescriptors() {
  const cwd = scratchDir();
  writeConfig(cwd, { accounts: accountsOn(await startMock(), ["a"]) });
  const command = [`ulimit -n ${DESCRIPTORS} && exec "$@"`, "sh", process.execPath, EXECUTABLE, "serve"];
  const child = spawn("sh", ["-c", ...command], { cwd, env: { PATH: process.env.PATH, HOME: cwd } });
  const exited = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  return accessTo(await waitFor(() => /listening on (http:\S+)/.exec(output)?.[1]), CLIENT_KEY, "websocket");
}

it.each([
  ["say nothing", ""],
  ["stop halfway through their headers", "GET /v1/models HTTP/1.1\r\n"],
  ["ask for /healthz", "GET /healthz HTTP/1.1\r\nhost: gateway\r\n\r\n"],
  ["show a wrong key", "GET /v1/models HTTP/1.1\r\nhost: gateway\r\nauthorization: Bearer wrong\r\n\r\n"],
])("gives a quarter of the descriptors to connections that %s, and serves keyed clients", async (_, text) => {
  const gateway = await serveWithFewDescriptors();
  const socketClient = await gateway.connect();
  const keptAlive = rawRequest(gateway, "POST", "content-length: 0");
  await keptAlive.receives("invalid_json");

  const strangers = [];
  for (let count = 0; count < DESCRIPTORS + 16; count++) {
    const socket = connect(Number(new URL(gateway.origin).port), "127.0.0.1").on("error", () => {});
    onTestFinished(() => void socket.destroy());
    await once(socket.resume(), "connect");
    socket.write(text);
    strangers.push(socket);
  }
  await waitFor(() => strangers.filter(({ destroyed }) => !destroyed).length === DESCRIPTORS / 4);

  for (const client of [socketClient, await gateway.connect(), await gateway.connect({ via: "sse" })]) {
    expect((await client.turn({ input: "hi" })).text).toBe("Hello from a.");
  }
  expect([keptAlive.socket.destroyed, strangers.at(-1).destroyed]).toEqual([false, false]);
});
