import { expect, it } from "vitest";
import { startGateway } from "../support/index.js";

it.each(["websocket", "sse"])(
  "tells an HTTP client of x-reasoning-included only if its %s upstream did",
  async (transport) => {
    const { fetch } = await startGateway({
      accounts: [
        { id: "a", transport, models: ["counts"], mock: { headers: { "x-reasoning-included": "true" } } },
        { id: "b", transport, models: ["omits"] },
      ],
    });
    const seen = [];
    for (const model of ["counts", "counts", "omits"]) {
      const body = JSON.stringify({ model, input: "hi", stream: true, prompt_cache_key: "one-session" });
      const response = await fetch("/v1/responses", { method: "POST", body });
      expect(await response.text()).toContain("response.completed");
      seen.push(response.headers.get("x-reasoning-included"));
    }
    expect(seen).toEqual(["true", "true", null]);
  },
);
