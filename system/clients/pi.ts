// Runs a tool loop with pi: its Codex provider in the modes `websocket` and `sse`, its OpenAI provider in `openai`.
import { type AssistantMessage, contentText, type Message, normalizeContext } from "@earendil-works/pi-ai";
import * as codex from "@earendil-works/pi-ai/api/openai-codex-responses";
import * as openai from "@earendil-works/pi-ai/api/openai-responses";
import { LOOKUP, lookUp, report, settings } from "./driver.ts";

const messages: Message[] = [{ role: "user", content: "Go.", timestamp: Date.now() }];
const options = { apiKey: settings.apiKey, sessionId: "pi-session", reasoningEffort: "low" as const };
const model = {
  id: "mock-model",
  name: "Mock",
  baseUrl: settings.baseUrl,
  reasoning: true,
  input: ["text" as const],
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  contextWindow: 100_000,
  maxTokens: 1000,
};

function ask(): Promise<AssistantMessage> {
  const context = normalizeContext({ systemPrompt: "Look things up.", messages, tools: [LOOKUP] });
  if (settings.mode === "openai") {
    return openai.stream({ ...model, api: "openai-responses", provider: "openai" }, context, options).result();
  }
  const transport = settings.mode === "sse" ? "sse" : "auto";
  return codex
    .stream({ ...model, api: "openai-codex-responses", provider: "openai-codex" }, context, { ...options, transport })
    .result();
}

let answer = await ask();
while (answer.stopReason === "toolUse") {
  messages.push(answer);
  for (const call of answer.content.filter((part) => part.type === "toolCall")) {
    messages.push({
      role: "toolResult",
      toolCallId: call.id,
      toolName: call.name,
      content: [{ type: "text", text: lookUp(call.arguments) }],
      isError: false,
      timestamp: Date.now(),
    });
  }
  answer = await ask();
}
codex.closeOpenAICodexWebSocketSessions();
if (answer.stopReason !== "stop") throw new Error(answer.errorMessage);
report(contentText(answer.content));
