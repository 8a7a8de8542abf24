// Runs a tool loop with the OpenAI SDK. It keeps no history: each step names the response before it.
import OpenAI from "openai";
import type { Response, ResponseInput } from "openai/resources/responses/responses";
import { ResponsesWS } from "openai/resources/responses/ws";
import { LOOKUP, lookUp, report, settings } from "./driver.ts";

const client = new OpenAI({ baseURL: settings.baseUrl, apiKey: settings.apiKey, maxRetries: 0 });
const socket = settings.mode === "websocket" ? new ResponsesWS(client) : undefined;

async function ask(input: ResponseInput, parent?: Response): Promise<Response> {
  const tools = [{ type: "function" as const, strict: true, ...LOOKUP }];
  const request = { model: "mock-model", tools, input, previous_response_id: parent?.id };
  if (settings.mode === "plain") return client.responses.create(request);
  if (!socket) return client.responses.stream(request).finalResponse();
  socket.send({ type: "response.create", ...request });
  return (await socket.emitted("response.completed")).response;
}

let response = await ask([{ role: "user", content: "Go." }]);
for (;;) {
  const calls = response.output.filter((item) => item.type === "function_call");
  if (calls.length === 0) break;
  const results = calls.map(({ call_id, arguments: json }) => ({
    type: "function_call_output" as const,
    call_id,
    output: lookUp(JSON.parse(json)),
  }));
  response = await ask(results, response);
}
socket?.close();
const parts = response.output.flatMap((item) => (item.type === "message" ? item.content : []));
report(parts.map((part) => (part.type === "output_text" ? part.text : "")).join(""));
