import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_TIMEOUTS } from "@turnpike/core";
import { createGate, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { ADMIN_KEY, CLIENT_KEY, scratchDir, spawnGateway, startMock } from "../test/support/index.js";
import { callKeys, statusWith } from "../test/support/keys-api.js";
import { freePort } from "./support/free-port.js";
import { ROOT } from "./support/programs.js";

const { TURNPIKE_KUBECTL = "kubectl", TURNPIKE_COMPOSE = "docker-compose", TURNPIKE_VALKEY, PATH } = process.env;
const SECRETS = {
  OPENAI_API_KEY: "sk-mock-a",
  TURNPIKE_CLIENT_KEY: CLIENT_KEY,
  TURNPIKE_ADMIN_KEY: ADMIN_KEY,
  VALKEY_PASSWORD: "a-password",
  HISTORY_KEY: "a-key-of-at-least-thirty-two-characters",
};
const PLUGIN_CLOSE_MS = 10_000;

const render = (program, args, env = {}) =>
  execFileSync(program, args, { cwd: ROOT, env: { PATH, ...env }, encoding: "utf8", stdio: "pipe" });

async function startValkey(args, port, dir) {
  const moved = args.map((word) => (word === "/data" ? dir : word));
  const child = spawn(TURNPIKE_VALKEY, [...moved, "--bind", "127.0.0.1", "--port", port, "--dir", dir]);
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  child.stdout.on("data", (chunk) => (output += chunk));
  await waitFor(() => output.includes("Ready to accept connections"));
  return () => child.kill() && once(child, "exit");
}

/** Runs a shipped config with its addresses moved to loopback, and its state under `volume`. */
async function serveConfig(text, { mock, valkeyPort, volume, env = SECRETS }) {
  const config = parse(text);
  const gateway = await spawnGateway({
    env,
    config: {
      ...config,
      listen: "127.0.0.1:0",
      admin: { key: config.admin.key },
      stateDir: volume,
      redis: config.redis.replace(/@.*/, `@127.0.0.1:${valkeyPort}`),
      accounts: config.accounts.map((account) => ({ ...account, baseUrl: mock.account("a").baseUrl })),
    },
  });
  await waitFor(async () => (await gateway.fetch("/readyz")).ok);
  return gateway;
}

describe("the Compose file", () => {
  const compose = (env) =>
    JSON.parse(render(TURNPIKE_COMPOSE, ["--file", "deploy/compose.yaml", "config", "--format", "json"], env));

  it("names a secret that is not set", () => {
    expect(() => compose({ ...SECRETS, TURNPIKE_ADMIN_KEY: "" })).toThrow("TURNPIKE_ADMIN_KEY");
  });

  it.each(["off", "on"])("gives a gateway that joins its Valkey and serves, with history %s", async (history) => {
    const { turnpike, valkey } = compose(history === "on" ? SECRETS : { ...SECRETS, HISTORY_KEY: undefined }).services;
    const valkeyPort = await freePort();
    await startValkey(valkey.command.slice(1), valkeyPort, scratchDir());
    const config = readFileSync(turnpike.volumes.find(({ type }) => type === "bind").source, "utf8");
    expect(config).toContain("@valkey:6379");
    const gateway = await serveConfig(history === "on" ? config.replace("# history:", "history:") : config, {
      mock: await startMock(),
      valkeyPort,
      volume: scratchDir(),
      env: turnpike.environment,
    });
    expect(await statusWith(gateway, CLIENT_KEY)).toBe(200);
  });
});

describe("the Kubernetes manifests", () => {
  const objects = parseAllDocuments(render(TURNPIKE_KUBECTL, ["kustomize", "deploy/kubernetes"])).map((each) =>
    each.toJS(),
  );
  const specOf = (kind, name) => objects.find((each) => each.kind === kind && each.metadata.name === name).spec;
  const [gateways, valkey] = ["turnpike", "turnpike-valkey"].map((name) => specOf("StatefulSet", name));
  const pod = gateways.template.spec;
  const [container] = pod.containers;
  const configMap = objects.find(({ metadata }) => metadata.name === pod.volumes[0].configMap.name);
  const configText = configMap.data["turnpike.yaml"];
  const config = parse(configText);
  const valkeyArgs = valkey.template.spec.containers[0].args.map((word) =>
    word.replace(/\$\((\w+)\)/, (_, name) => SECRETS[name]),
  );
  const claimedPath = ({ volumeClaimTemplates: [claim], template }) =>
    template.spec.containers[0].volumeMounts.find(({ name }) => name === claim.metadata.name).mountPath;

  it("agree with the config on ports, paths and names", () => {
    const portOf = (name) => container.ports.find((port) => port.name === name).containerPort;
    expect(config.listen).toBe(`0.0.0.0:${portOf(container.readinessProbe.httpGet.port)}`);
    expect(config.admin.listen).toBe(`0.0.0.0:${portOf(specOf("Service", "turnpike-admin").ports[0].targetPort)}`);
    expect(config.redis).toContain(`@turnpike-valkey:${specOf("Service", "turnpike-valkey").ports[0].port}`);
    expect(container.args.at(-1)).toBe(join(container.volumeMounts[0].mountPath, "turnpike.yaml"));
    expect(specOf("Service", "turnpike").selector).toEqual(gateways.template.metadata.labels);
    expect(specOf("PodDisruptionBudget", "turnpike").selector).toEqual(gateways.selector);
  });

  it("have a grace period that covers the pause, the default drain and the plug-ins' close", () => {
    const afterPauseSeconds = pod.terminationGracePeriodSeconds - container.lifecycle.preStop.sleep.seconds;
    expect(afterPauseSeconds * 1000).toBeGreaterThan(DEFAULT_TIMEOUTS.drainMs + PLUGIN_CLOSE_MS);
  });

  it.each(["the gateway's", "Valkey's"])(
    "lose no key when all pods are replaced at once, even without %s volume",
    async (lost) => {
      expect(config.stateDir.startsWith(`${claimedPath(gateways)}/`)).toBe(true);
      expect(valkeyArgs[valkeyArgs.indexOf("--dir") + 1]).toBe(claimedPath(valkey));
      const place = { mock: await startMock(), valkeyPort: await freePort(), volume: scratchDir() };
      let data = scratchDir();
      const stopValkey = await startValkey(valkeyArgs, place.valkeyPort, data);
      const before = await serveConfig(configText, place);
      const { key } = await callKeys(before, "POST", "", { id: "laptop" });
      await Promise.all([before.stop("SIGKILL"), stopValkey()]);

      if (lost === "Valkey's") data = scratchDir();
      else place.volume = scratchDir();
      await startValkey(valkeyArgs, place.valkeyPort, data);
      expect(await statusWith(await serveConfig(configText, place), key)).toBe(200);
    },
  );

  it("carry a conversation to another replica once the line about history is uncommented", async () => {
    const place = { mock: await startMock(), valkeyPort: await freePort() };
    await startValkey(valkeyArgs, place.valkeyPort, scratchDir());
    const replica = async () =>
      (await serveConfig(configText.replace("# history:", "history:"), { ...place, volume: scratchDir() })).connect();
    const [one, two] = await Promise.all([replica(), replica()]);
    const { responseId } = await one.turn({ input: "Hi.", store: false });
    expect((await two.turn({ input: "More.", store: false, previous_response_id: responseId })).text).toBe(
      "Hello from a.",
    );
  });

  it("probe a gateway that is live and ready, and only live while it drains", async () => {
    const place = { mock: await startMock(), valkeyPort: await freePort(), volume: scratchDir() };
    await startValkey(valkeyArgs, place.valkeyPort, scratchDir());
    const gateway = await serveConfig(configText, place);
    const probes = [container.startupProbe, container.livenessProbe, container.readinessProbe];
    const statuses = () =>
      Promise.all(probes.map(async ({ httpGet }) => (await fetch(gateway.origin + httpGet.path)).status));
    expect(await statuses()).toEqual([200, 200, 200]);

    const gate = createGate();
    place.mock.account("a").once(faults.hold(gate));
    const turn = (await gateway.connect()).start({ input: "Hi." });
    await gate.reached;
    const exited = gateway.stop();
    await waitFor(async () => (await statuses()).includes(503));
    expect(await statuses()).toEqual([200, 200, 503]);
    gate.release();
    expect((await turn.result).text).toBe("Hello from a.");
    expect(await exited).toBe(0);
  });
});
