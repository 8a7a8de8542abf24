import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { errors, faults, waitFor } from "@turnpike/testkit";
import { expect, it, onTestFinished } from "vitest";
import { ADMIN_KEY, accountsOn, CLIENT_KEY, spawnGateway, startMock } from "../support/index.js";

const MARKER = "PLANTED";

it("lets no prompt, output or secret reach the logs, metrics, spans, admin API or database", async () => {
  const spans = [];
  const collector = createServer(async (request, response) => {
    spans.push((await buffer(request)).toString("latin1"));
    response.end();
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void collector.close());
  const mock = await startMock({
    respond: () => ({ text: `${MARKER} output`, toolCalls: [{ name: "run", arguments: { secret: MARKER } }] }),
  });
  const accounts = accountsOn(mock, ["a", { id: "b", kind: "codex" }]);
  const { tokens } = JSON.parse(readFileSync(accounts[1].authFile, "utf8"));
  const tracing = { endpoint: `http://127.0.0.1:${collector.address().port}` };
  const gateway = await spawnGateway({ config: { accounts, tracing } });

  const body = { instructions: MARKER, input: `${MARKER} prompt`, prompt_cache_key: MARKER };
  const a = mock.account("a");
  for (const via of ["websocket", "sse", "json"]) {
    const client = await gateway.connect({ via, headers: { "session-id": `${MARKER}-${via}` } });
    expect((await client.turn(body)).text).toContain(MARKER);
    a.once(faults.error({ status: 400, message: `Bad input: ${MARKER}`, param: MARKER }));
    expect((await client.turn(body)).error.message).toContain(MARKER);
    await client.turn(`{"input": "${MARKER}", ${MARKER}}`);
    await client.turn({ ...body, previous_response_id: MARKER });
    await (await gateway.connect({ via, key: `${MARKER}-key` })).turn(body);
  }
  const client = await gateway.connect();
  a.once(faults.events([`{"${MARKER}":1,"${MARKER}":2}`]));
  await client.turn(body);
  await gateway.fetch("/admin/api/accounts/a/clear", {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_KEY}` },
  });
  a.once(faults.error({ ...errors.unauthorized(), message: `Incorrect API key: ${a.apiKey}` }));
  await client.turn({ ...body, prompt_cache_key: `${MARKER} again` });
  await waitFor(() => a.requests.at(-1).error?.status === 401);

  const page = async (path) =>
    (await gateway.fetch(path, { headers: { authorization: `Bearer ${ADMIN_KEY}` } })).text();
  const places = { metrics: await page("/metrics"), turns: await page("/admin/api/turns") };
  await gateway.stop();
  const state = join(gateway.dir, "state");
  const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  places.database = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join();
  places.logs = gateway.output.stdout + gateway.output.stderr;
  places.spans = spans.join();

  const secrets = [MARKER, a.apiKey, CLIENT_KEY, ADMIN_KEY, tokens.access_token, tokens.refresh_token];
  for (const [place, text] of Object.entries(places)) {
    expect(text, `${place} is written`).toContain(place === "metrics" ? "turnpike_turns" : "mock-model");
    expect(
      secrets.filter((secret) => text.includes(secret)),
      place,
    ).toEqual([]);
  }
});
