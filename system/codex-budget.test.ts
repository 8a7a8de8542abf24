import { expect, it } from "vitest";
import { CLIENT_KEY } from "../test/support/index.js";
import { codexConfig, runCodex, runsCommands } from "./support/codex.js";
import { startPool } from "./support/pool.js";

it.each([true, false])("Codex says whose budget is used up (WebSocket: %s)", async (supports_websockets) => {
  const config = { clients: [{ id: "laptop", key: CLIENT_KEY, tokensPerDay: 0 }] };
  const { gateway } = await startPool({ respond: runsCommands(0), config });
  const said = await runCodex(codexConfig(gateway.url, gateway.key, { supports_websockets })).then(
    ({ complaints }) => complaints.join(),
    ({ message }) => message,
  );
  expect(said).toMatch(/hit your usage limit.*the gateway's budget of client laptop for this day/);
});
