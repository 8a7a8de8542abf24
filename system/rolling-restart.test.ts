import { errors, faults, transcript, waitFor } from "@turnpike/testkit";
import { expect, it, onTestFinished } from "vitest";
import { bytesUnder, historyMetric, PERSIST } from "../test/conversations/persisted.js";
import { accountsOn, CLIENT_KEY, spawnGateway, startMock } from "../test/support/index.js";
import { codexConfig, runCodex, runsCommands, stepsDone } from "./support/codex.js";
import { freePort } from "./support/free-port.js";
import { readsPages, runLibrary } from "./support/libraries.js";
import { startNginx } from "./support/nginx.js";
import { startRedis } from "./support/redis-server.js";

/** Each client takes two steps before each of the four restarts, and two after the last. */
const STEPS = 10;
const SDK_MODES = ["stored", "unstored-websocket"];
const CLIENTS = SDK_MODES.length + 1;
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const isCodex = ({ body }) => !JSON.stringify(body.tools ?? []).includes('"lookup"');

it("finishes every conversation while three replicas behind nginx restart and accounts fail", {
  timeout: 300_000,
}, async () => {
  const redis = await startRedis();
  onTestFinished(() => redis.close());
  const [forCodex, forSdk] = [runsCommands(STEPS), readsPages(STEPS)];
  const mock = await startMock({
    acceptForeignEncryptedContent: true,
    respond: (request) => (isCodex(request) ? forCodex : forSdk)(request),
  });
  const accounts = accountsOn(mock, ["a", "b", "c"]);
  const [port, ...ports] = [await freePort(), await freePort(), await freePort(), await freePort()];
  const configFor = (index) => ({ listen: `127.0.0.1:${ports[index]}`, accounts, redis: redis.url, history: PERSIST });
  const replicas = await Promise.all(ports.map((_, index) => spawnGateway({ config: configFor(index) })));
  await startNginx(`
    map $http_upgrade $connection_upgrade { default upgrade; "" ""; }
    upstream replicas { ${ports.map((each) => `server 127.0.0.1:${each} max_fails=0;`).join(" ")} }
    server {
      listen 127.0.0.1:${port};
      location /v1/ {
        proxy_pass http://replicas;
        proxy_http_version 1.1;
        proxy_set_header Upgrade $http_upgrade;
        proxy_set_header Connection $connection_upgrade;
        proxy_buffering off;
      }
    }`);

  // The upstream holds each client at the same step, so every restart meets turns that are running.
  let [allowedSteps, letGo] = [2, () => {}];
  let moved = new Promise<void>((resolve) => (letGo = resolve));
  const held = new Set();
  const allow = (steps) => {
    allowedSteps = steps;
    held.clear();
    letGo();
    moved = new Promise((resolve) => (letGo = resolve));
  };
  const spent = new Set();
  for (const { id } of accounts) {
    mock.account(id).always((request) => {
      if (spent.has(id)) return faults.error(errors.spent());
      if (stepsDone(request) < allowedSteps) return undefined;
      held.add(isCodex(request) ? "codex" : request.body.store);
      return faults.hold({ pass: () => moved });
    });
  }

  const baseUrl = `http://127.0.0.1:${port}/v1`;
  const results = Promise.all([
    runCodex(codexConfig(baseUrl, CLIENT_KEY)),
    ...SDK_MODES.map((mode) => runLibrary("sdk-retrying", { baseUrl, apiKey: CLIENT_KEY, mode })),
  ]);
  const allHeld = () => Promise.race([waitFor(() => held.size === CLIENTS, 120_000), results]);
  let loads = 0;
  const restart = async (index, signal, spentAccount?) => {
    await allHeld();
    const { dir, stop } = replicas[index];
    loads += await historyMetric(replicas[index], "loads_total");
    const stopped = stop(signal);
    if (signal === "SIGKILL") await stopped;
    if (spentAccount) spent.add(spentAccount);
    // A replica that drains finishes the turns that it has, and their follow-ups go elsewhere.
    allow(allowedSteps + 2);
    await stopped;
    replicas[index] = await spawnGateway({ config: configFor(index), dir });
  };
  const busiest = async () => {
    await allHeld();
    const pages = await Promise.all(replicas.map(async ({ fetch }) => (await fetch("/metrics")).text()));
    const running = pages.map((page) => Number(/^turnpike_running_turns (\d+)/m.exec(page)?.[1]));
    return running.indexOf(Math.max(...running));
  };
  await restart(0, "SIGTERM");
  await restart(1, "SIGTERM", "a");
  await restart(2, "SIGTERM");
  await restart(await busiest(), "SIGKILL", "b");
  allow(Number.POSITIVE_INFINITY);

  const [codex, ...sdks] = await results;
  expect(codex).toMatchObject({ text: "All done.", stepsRun: upTo(STEPS) });
  const everyPage = upTo(STEPS).map((page) => `Text of page ${page}.`);
  expect(sdks).toEqual(SDK_MODES.map(() => ({ text: everyPage.join(" "), pagesRead: upTo(STEPS) })));

  const answered = mock.requests.filter(({ outcome, prewarm }) => outcome === "completed" && !prewarm);
  for (const request of answered) {
    const seen = transcript(request.context);
    const stepOf = (step) =>
      isCodex(request)
        ? [
            `assistant: Running step ${step}.`,
            expect.stringContaining(`echo ${step} >>`),
            expect.stringMatching(/^function_call_output/),
          ]
        : [
            `assistant: Reading page ${step}.`,
            `function_call: lookup {"page": ${step}}`,
            `function_call_output: Text of page ${step}.`,
          ];
    const steps = upTo(stepsDone(request)).flatMap((step) => ["reasoning", ...stepOf(step)]);
    expect(seen.slice(isCodex(request) ? seen.indexOf("user: Go.") : 0)).toEqual(["user: Go.", ...steps]);
  }
  expect(new Set(answered.map(({ account }) => account))).toEqual(new Set(["a", "b", "c"]));
  expect(loads).toBeGreaterThan(0);
  for (const { dir } of replicas) expect(bytesUnder(dir).includes("Text of page")).toBe(false);
});
