// The whole pipeline as the `openai` SDK's `fetch`: failover and cached sockets, with no server to run.
import OpenAI from "openai";
import { type AccountOptions, createGateway } from "turnpike";

export function pooledOpenAI(accounts: readonly AccountOptions[]): { openai: OpenAI; close(): Promise<void> } {
  const gateway = createGateway({ accounts, log: { level: "warn" } });
  const fetch = gateway.fetch({ id: "app" });
  return {
    openai: new OpenAI({ fetch, baseURL: "http://turnpike.invalid/v1", apiKey: "unused" }),
    close: gateway.close,
  };
}
