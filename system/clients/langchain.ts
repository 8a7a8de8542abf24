// Runs a streamed tool loop with LangChain's `ChatOpenAI`. Mode: stream.
import { AIMessageChunk, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import { LOOKUP, lookUp, report, retryingOnce, settings } from "./driver.ts";

const configuration = { baseURL: settings.baseUrl };
const tools = [{ type: "function", function: LOOKUP }];
const model = new ChatOpenAI({ model: "mock-model", apiKey: settings.apiKey, configuration }).bindTools(tools);
const messages: BaseMessage[] = [new HumanMessage("Go.")];

// Not `invoke` with `streaming: true`, which downloads a tokenizer.
async function ask(): Promise<AIMessageChunk> {
  let whole = new AIMessageChunk("");
  for await (const chunk of await model.stream(messages)) whole = whole.concat(chunk);
  return whole;
}

let answer = await retryingOnce(ask);
while (answer.tool_calls?.length) {
  const results = answer.tool_calls.map(({ id = "", args }) => new ToolMessage(lookUp(args), id));
  messages.push(answer, ...results);
  answer = await retryingOnce(ask);
}
report(answer.text);
