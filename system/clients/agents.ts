// Runs a tool loop with the agents SDK, which resends its whole history at each step.
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from "@openai/agents";
import { LOOKUP, lookUp, report, settings } from "./driver.ts";

setTracingDisabled(true);
const modelProvider = new OpenAIProvider({
  baseURL: settings.baseUrl,
  apiKey: settings.apiKey,
  useResponsesWebSocket: settings.mode === "websocket",
});
const agent = new Agent({
  name: "Reader",
  instructions: "Look things up.",
  model: "mock-model",
  modelSettings: { store: false, providerData: { include: ["reasoning.encrypted_content"] } },
  tools: [tool({ ...LOOKUP, execute: lookUp })],
});
const runner = new Runner({ modelProvider, tracingDisabled: true });

if (settings.mode === "plain") {
  report((await runner.run(agent, "Go.")).finalOutput);
} else {
  const result = await runner.run(agent, "Go.", { stream: true });
  for await (const _ of result);
  await result.completed;
  report(result.finalOutput);
}
await modelProvider.close();
