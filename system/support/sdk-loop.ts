import OpenAI from "openai";
import type { Response, ResponseInput } from "openai/resources/responses/responses";
import { ResponsesWS } from "openai/resources/responses/ws";

/** A model that has lost its context would call tools for ever. */
const MAX_STEPS = 6;

/**
 * Runs a tool loop with the OpenAI SDK and its default retries, keeping no history. Each tool call's `page` is added to
 * `stepsRun`. Resolves to the model's last words.
 */
export async function runSdkLoop(
  mode: "plain" | "stream" | "websocket",
  baseURL: string,
  apiKey: string,
  stepsRun: number[],
): Promise<string> {
  const client = new OpenAI({ baseURL, apiKey });
  const socket = mode === "websocket" ? new ResponsesWS(client) : undefined;
  const ask = (input: ResponseInput, parent?: Response): Promise<Response> => {
    const request = { model: "mock-model", input, previous_response_id: parent?.id };
    if (mode === "plain") return client.responses.create(request);
    if (!socket) return client.responses.stream(request).finalResponse();
    return new Promise((resolve, reject) => {
      socket.on("error", reject).on("close", reject).on("response.failed", reject);
      socket.once("response.completed", ({ response }) => resolve(response));
      socket.send({ type: "response.create", ...request });
    });
  };

  try {
    let response = await ask([{ role: "user", content: "Go." }]);
    for (;;) {
      const call = response.output.find((item) => item.type === "function_call");
      if (!call || stepsRun.length === MAX_STEPS) break;
      stepsRun.push(JSON.parse(call.arguments).page);
      response = await ask([{ type: "function_call_output", call_id: call.call_id, output: "Read." }], response);
    }
    const parts = response.output.flatMap((item) => (item.type === "message" ? item.content : []));
    return parts.map((part) => (part.type === "output_text" ? part.text : "")).join("");
  } finally {
    socket?.close();
  }
}
