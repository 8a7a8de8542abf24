// The whole pipeline as the `openai` SDK's `fetch`: failover and cached sockets, with no server to run.
import OpenAI from "openai";
import { type AccountOptions, createFetch, createGateway } from "turnpike";

export function pooledOpenAI(accounts: readonly AccountOptions[]): { openai: OpenAI; close(): Promise<void> } {
  // Nothing listens, so no one has a key to show.
  const { handler, close } = createGateway({ accounts, authenticate: () => undefined, log: { level: "warn" } });
  const fetch = createFetch({ handler, client: { id: "app" } });
  return { openai: new OpenAI({ fetch, baseURL: "http://turnpike.invalid/v1", apiKey: "unused" }), close };
}
