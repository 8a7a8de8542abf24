import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { type StartOptions, startGateway } from "../support/index.js";

export const MODEL = "mock-model";
export const HI = [{ role: "user", content: "Hi." }];
export const SCHEMA = { type: "object", properties: { page: { type: "number" } } };

/** What differs between the dialects, for the tests that run on both. */
export const CHAT = {
  name: "chat",
  path: "/v1/chat/completions",
  base: { model: MODEL, messages: HI },
  tool: (name = "lookup", parameters = SCHEMA) => ({ type: "function", function: { name, parameters } }),
  stop: (stop) => ({ stop }),
  /** The reply as the SDK's stream helper assembles it, or as it comes whole. */
  ask: ({ openai }, body, stream, options) =>
    stream
      ? openai.chat.completions
          .stream({ ...CHAT.base, stream_options: { include_usage: true }, ...body }, options)
          .finalChatCompletion()
      : openai.chat.completions.create({ ...CHAT.base, ...body }, options),
  textOf: (reply) => reply.choices[0].message.content ?? "",
  reasonOf: (reply) => reply.choices[0].finish_reason,
  callsOf: (reply) =>
    (reply.choices[0].message.tool_calls ?? []).map(({ id, function: { name, arguments: json } }) => ({
      id,
      name,
      input: JSON.parse(json),
    })),
  /** The messages that a client adds for a reply: the reply itself, then each result, or else another question. */
  followUp: (reply) => {
    const results = CHAT.callsOf(reply).map(({ id }) => ({ role: "tool", tool_call_id: id, content: "Done." }));
    return [reply.choices[0].message, ...(results.length > 0 ? results : HI)];
  },
};

export const MESSAGES = {
  name: "messages",
  path: "/v1/messages",
  base: { model: MODEL, max_tokens: 1000, messages: HI },
  tool: (name = "lookup", input_schema = SCHEMA) => ({ name, input_schema }),
  stop: (stop_sequences) => ({ stop_sequences }),
  ask: ({ anthropic }, body, stream, options) =>
    stream
      ? anthropic.messages.stream({ ...MESSAGES.base, ...body }, options).finalMessage()
      : anthropic.messages.create({ ...MESSAGES.base, ...body }, options),
  textOf: (reply) => reply.content.flatMap(({ text }) => text ?? []).join("\n\n"),
  reasonOf: (reply) => reply.stop_reason,
  callsOf: (reply) =>
    reply.content.flatMap(({ type, id, name, input }) => (type === "tool_use" ? { id, name, input } : [])),
  followUp: (reply) => {
    const results = MESSAGES.callsOf(reply).map(({ id }) => ({
      type: "tool_result",
      tool_use_id: id,
      content: "Done.",
    }));
    return [
      { role: "assistant", content: reply.content },
      results.length > 0 ? { role: "user", content: results } : HI[0],
    ];
  },
};

export const DIALECTS = [CHAT, MESSAGES];

/** A gateway on the mock, with each SDK pointed at it. */
export async function start(options: StartOptions = {}) {
  const gateway = await startGateway(options);
  const post = (dialect, body = {}, headers = {}) =>
    gateway.fetch(dialect.path, { method: "POST", headers, body: JSON.stringify({ ...dialect.base, ...body }) });
  return {
    ...gateway,
    openai: new OpenAI({ baseURL: gateway.url, apiKey: gateway.key, maxRetries: 0 }),
    anthropic: new Anthropic({ baseURL: gateway.origin, apiKey: gateway.key, authToken: null, maxRetries: 0 }),
    post,
    /** Sends a request that must succeed, and gives the body that went upstream for it. */
    upstreamBody: async (dialect, body, headers) => {
      const response = await post(dialect, body, headers);
      const text = await response.text();
      if (response.status !== 200) throw new Error(text);
      return gateway.mock.requests.at(-1).body;
    },
  };
}

/** The JSON of each `data:` line, and `[DONE]` as it is. */
export function eventsIn(stream: string) {
  return [...stream.matchAll(/^data: (.*)$/gm)].map(([, data]) => (data === "[DONE]" ? data : JSON.parse(data)));
}

let lastId = 0;

/** Output items, for the mock's `items` or for events that a test writes itself. */
export const output = {
  message: (text, more = {}) => ({
    id: `msg_${++lastId}`,
    type: "message",
    role: "assistant",
    status: "completed",
    content: [{ type: "output_text", text, annotations: [] }],
    ...more,
  }),
  call: (json, more = {}) => ({
    id: `fc_${++lastId}`,
    type: "function_call",
    status: "completed",
    call_id: `call_${lastId}`,
    name: "lookup",
    arguments: json,
    ...more,
  }),
  reasoning: (summary = [], more = {}) => ({
    id: `rs_${++lastId}`,
    type: "reasoning",
    summary: summary.map((text) => ({ type: "summary_text", text })),
    encrypted_content: `secret-${lastId}`,
    ...more,
  }),
};
