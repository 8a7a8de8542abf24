// Runs a tool loop with the Anthropic SDK's tool runner. Modes: plain, stream.
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import type { BetaMessageParam } from "@anthropic-ai/sdk/resources/beta";
import { LOOKUP, lookUp, report, retryingOnce, settings } from "./driver.ts";

const client = new Anthropic({ baseURL: new URL(settings.baseUrl).origin, apiKey: settings.apiKey });
const inputSchema = { type: "object", properties: { page: { type: "number" } }, required: ["page"] } as const;
const tools = [betaTool({ name: LOOKUP.name, description: LOOKUP.description, inputSchema, run: lookUp })];
let messages: BetaMessageParam[] = [{ role: "user", content: "Go." }];

const answer = await retryingOnce(async () => {
  // The runner keeps the part of a broken reply that had come.
  if (messages.at(-1)?.role === "assistant") messages.pop();
  const stream = settings.mode === "stream";
  const runner = client.beta.messages.toolRunner({ model: "mock-model", max_tokens: 1000, tools, messages, stream });
  return runner.runUntilDone().finally(() => (messages = [...runner.params.messages]));
});
report(answer.content.find((block) => block.type === "text")?.text);
