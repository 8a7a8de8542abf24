// Writes the fixtures in this folder with a built checkout of the released version, against its own mock upstream.
// They stand for what users have stored, so never capture them again to make a test pass.
// Usage: node test/released/capture.js CHECKOUT
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { Redis } from "ioredis";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const REDIS_PORT = 16379;
const checkout = resolve(process.argv[2]);
const command = join(checkout, "bin/turnpike.js");
const testkit = await import(pathToFileURL(join(checkout, "dist/testkit.js")).href);
const { connectClient, errors, faults, startMockUpstream, waitFor } = testkit;
const dir = mkdtempSync(join(tmpdir(), "turnpike-capture-"));

async function startUntil(ready, program, args) {
  const child = spawn(program, args, { cwd: dir, env: { PATH: process.env.PATH, HOME: dir } });
  process.on("exit", () => child.kill());
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  await waitFor(() => output.includes(ready));
  return { child, output };
}

async function keys(...args) {
  return (await promisify(execFile)(process.execPath, [command, "keys", ...args], { cwd: dir })).stdout.trim();
}

/** The commands that write all of a Redis again, without expiry times, so that they work on any later day. */
async function dump(redis) {
  const commands = [];
  for (const key of (await redis.keys("*")).sort()) {
    const type = await redis.type(key);
    if (type === "string") commands.push(["SET", key, await redis.get(key)]);
    else if (type === "hash") commands.push(["HSET", key, ...Object.entries(await redis.hgetall(key)).flat()]);
    else if (type === "set") commands.push(["SADD", key, ...(await redis.smembers(key))]);
    else commands.push(["ZADD", key, ...(await redis.zrange(key, 0, -1, "WITHSCORES")).flat().reverse()]);
  }
  return commands;
}

await startUntil("Ready to accept", "redis-server", ["--bind", "127.0.0.1", "--port", `${REDIS_PORT}`, "--save", ""]);
const mock = await startMockUpstream();
const respond = () => ({ text: "Hello.", usage: { input: 600, output: 400 } });
const quota = { "x-codex-primary-used-percent": "42", "x-codex-primary-window-minutes": "300" };
const settings = {
  teams: [{ id: "research", budgets: [{ per: "month", cost: 2 }] }],
  prices: { small: { input: 1000, output: 1000 } },
};
const accounts = ["paused", "spent", "limited", "main", "spare"].map((id, priority) => {
  const headers = id === "main" ? { ...quota, "x-codex-turn-state": "state-of-main" } : {};
  const { baseUrl, apiKey } = mock.account(id, { respond, headers });
  return { id, kind: "openai", priority, transport: "sse", baseUrl, apiKey };
});
const config = { ...settings, accounts, listen: "127.0.0.1:0", stateDir: "./state" };
writeFileSync(join(dir, "turnpike.yaml"), JSON.stringify({ ...config, redis: `redis://127.0.0.1:${REDIS_PORT}` }));

const made = {
  admin: await keys("create", "operator", "--admin"),
  open: await keys("create", "Zoë's laptop"),
  limited: await keys("create", "limited", "--models", "small", "--accounts", "main", "--requests-per-minute", "1"),
  daily: await keys("create", "daily", "--tokens-per-day", "2000"),
  monthly: await keys("create", "monthly", "--budget", "tokens=1000/month"),
  member: await keys("create", "member", "--team", "research"),
  revoked: await keys("create", "revoked"),
};
await keys("revoke", "revoked");

const gateway = await startUntil("dashboard is at", process.execPath, [command, "serve"]);
const origin = /listening on (\S+)/.exec(gateway.output)[1];
const call = async (key, path, method) =>
  (await fetch(origin + path, { method, headers: { authorization: `Bearer ${key}` } })).json();
const ask = async (key, body, via = "sse") =>
  (await connectClient({ url: `${origin}/v1`, key, via })).turn({ model: "small", input: "hi", ...body });

for (const action of ["paused/pause", "spare/pause", "spare/resume"]) {
  await call(made.admin, `/admin/api/accounts/${action}`, "POST");
}
mock.account("spent").always(faults.error(errors.spent()));
mock.account("limited").always(faults.error(errors.rateLimited(240)));
const responses = {
  stored: (await ask(made.open, { prompt_cache_key: "a-session" })).responseId,
  background: (await ask(made.open, { background: true }, "json")).responseId,
};
await ask(made.open, { model: "unpriced" });
for (const name of ["limited", "daily", "daily", "daily", "monthly", "member", "member"]) await ask(made[name]);

const captured = {
  at: Date.now(),
  settings,
  keys: made,
  responses,
  listedKeys: JSON.parse(await keys("list", "--json")),
  ...(await call(made.admin, "/admin/api/accounts")),
  ...(await call(made.admin, "/admin/api/usage?by=day,client,team,account,model")),
};
gateway.child.kill();
await once(gateway.child, "exit");

const redis = new Redis(REDIS_PORT, "127.0.0.1");
writeFileSync(join(HERE, "redis.json"), JSON.stringify(await dump(redis), null, 2));
writeFileSync(join(HERE, "captured.json"), JSON.stringify(captured, null, 2));
copyFileSync(join(dir, "state/state.db"), join(HERE, "state.db"));
rmSync(dir, { recursive: true });
process.exit(0);
