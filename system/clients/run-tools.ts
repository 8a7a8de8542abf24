// Runs a tool loop with the OpenAI SDK's `runTools`, on Chat Completions. Modes: plain, stream.
import OpenAI from "openai";
import type { ChatCompletionMessageParam } from "openai/resources/chat/completions";
import { LOOKUP, lookUp, report, retryingOnce, settings } from "./driver.ts";

const { completions } = new OpenAI({ baseURL: settings.baseUrl, apiKey: settings.apiKey }).chat;
const tool = {
  type: "function" as const,
  function: { ...LOOKUP, function: (json: string) => lookUp(JSON.parse(json)) },
};
const options = { maxChatCompletions: 20 };
let messages: ChatCompletionMessageParam[] = [{ role: "user", content: "Go." }];

const text = await retryingOnce(() => {
  const request = { model: "mock-model", tools: [tool], messages };
  const runner =
    settings.mode === "stream"
      ? completions.runTools({ ...request, stream: true }, options)
      : completions.runTools(request, options);
  return runner.finalContent().finally(() => (messages = runner.messages));
});
report(text ?? undefined);
