import { errors, faults } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { CLIENT_KEY, startGateway } from "../test/support/index.js";
import { codexConfig, runCodex } from "./support/codex.js";

describe.each([
  { client: "WebSocket", supports_websockets: true },
  { client: "HTTP", supports_websockets: false },
])("Codex over $client", ({ supports_websockets }) => {
  const codex = ({ url, key }) => runCodex(codexConfig(url, key, { supports_websockets }));
  /** On a socket, Codex's prewarm is refused before its one real request. */
  const mostTurns = supports_websockets ? 2 : 1;

  it("stops at once at a model that its key may not use", async () => {
    const gateway = await startGateway({ clients: [{ id: "test", key: CLIENT_KEY, models: ["other"] }] });
    await expect(codex(gateway)).rejects.toThrow("model_not_allowed");
    expect(gateway.summaries.length).toBeLessThanOrEqual(mostTurns);
  });

  it("stops at once at a request that is larger than the rate limit", async () => {
    const gateway = await startGateway();
    gateway.a.always(faults.error(errors.requestTooLarge()));
    await expect(codex(gateway)).rejects.toThrow("Limit 200000, Requested 208334");
    expect(gateway.a.requests.length).toBeLessThanOrEqual(mostTurns);
  });
});
