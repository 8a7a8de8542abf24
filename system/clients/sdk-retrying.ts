// Runs a tool loop with the OpenAI SDK that outlasts a lost connection. It keeps no history: each step names the
// response before it. The modes are `stored`, over HTTP, and `unstored-websocket`.
import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";
import type { Response, ResponseCreateParamsNonStreaming, ResponseInput } from "openai/resources/responses/responses";
import { ResponsesWS } from "openai/resources/responses/ws";
import { LOOKUP, lookUp, report, settings } from "./driver.ts";

const TRIES = 10;
const client = new OpenAI({ baseURL: settings.baseUrl, apiKey: settings.apiKey, maxRetries: TRIES });
let socket: ResponsesWS | undefined;

/** Resolves with nothing if the socket was closed or the gateway is stopping. Any other error is final. */
function askOnSocket(request: Omit<ResponseCreateParamsNonStreaming, "stream">): Promise<Response | undefined> {
  if (!socket || socket.socket.readyState > 1) socket = new ResponsesWS(client);
  const open = socket;
  return new Promise((resolve, reject) => {
    open.on("response.completed", ({ response }) => resolve(response));
    open.on("close", () => resolve(undefined));
    open.on("error", (error) => (/previous.response/i.test(error.message) ? reject(error) : resolve(undefined)));
    open.send({ type: "response.create", ...request, store: false });
  });
}

async function ask(input: ResponseInput, parent?: Response): Promise<Response> {
  const tools = [{ type: "function" as const, strict: true, ...LOOKUP }];
  const request = { model: "mock-model", tools, input, previous_response_id: parent?.id };
  if (settings.mode === "stored") return client.responses.create(request);
  for (let tries = 0; tries < TRIES; tries++) {
    const response = await askOnSocket({ ...request, include: ["reasoning.encrypted_content"] });
    if (response) return response;
    socket?.close();
    socket = undefined;
    await sleep(200);
  }
  throw new Error("No socket would answer.");
}

let response = await ask([{ role: "user", content: "Go." }]);
for (let call = response.output.at(-1); call?.type === "function_call"; call = response.output.at(-1)) {
  const output = lookUp(JSON.parse(call.arguments));
  response = await ask([{ type: "function_call_output", call_id: call.call_id, output }], response);
}
socket?.close();
const parts = response.output.flatMap((item) => (item.type === "message" ? item.content : []));
report(parts.map((part) => (part.type === "output_text" ? part.text : "")).join(""));
