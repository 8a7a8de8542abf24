// Runs a streamed tool loop with the AI SDK. Modes: chat, messages.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { jsonSchema, type ModelMessage, stepCountIs, streamText, tool } from "ai";
import { LOOKUP, lookUp, report, retryingOnce, settings } from "./driver.ts";

const access = { name: "turnpike", baseURL: settings.baseUrl, apiKey: settings.apiKey };
const provider = settings.mode === "chat" ? createOpenAICompatible(access) : createAnthropic(access);
const inputSchema = jsonSchema({ type: "object", properties: { page: { type: "number" } }, required: ["page"] });
let messages: ModelMessage[] = [{ role: "user", content: "Go." }];

const text = await retryingOnce(async () => {
  const given = messages;
  const result = streamText({
    model: provider("mock-model"),
    messages: given,
    tools: { [LOOKUP.name]: tool({ description: LOOKUP.description, inputSchema, execute: lookUp }) },
    stopWhen: stepCountIs(20),
    // It keeps only the steps that ended well, so a tool that had run in a broken one would run again.
    onStepFinish: ({ finishReason, response }) => {
      if (finishReason === "tool-calls") messages = [...given, ...response.messages];
    },
    onError: () => {},
  });
  if ((await result.finishReason) !== "stop") throw new Error("The answer did not finish.");
  return result.text;
});
report(text);
