import type { Json } from "turnpike/testkit";
import { agentFields, imagesOf, jsonBytes, MODEL, message, toolOutput, transcriptOf } from "../data/requests.js";
import { TextSource } from "../data/text.js";
import type { Traffic } from "../traffic.js";
import { CODE_BYTES_PER_CHARACTER } from "./conversation.js";

/** One Chat or Messages client's requests: a Responses client's transcript, less its reasoning, in that API's form. */
export class DialectConversation {
  readonly #traffic: Traffic;
  readonly #text: TextSource;
  readonly #toMessage: (item: Json) => Json;
  /** The request so far, up to a comma after its last message. */
  readonly #pieces: Buffer[];
  #items = 0;
  #callId: string | undefined;
  #newest: Json = {};

  constructor(traffic: Traffic, name: string) {
    const { dialect, requestBytes, model = MODEL } = traffic;
    this.#traffic = traffic;
    this.#text = new TextSource(name);
    this.#toMessage = dialect === "chat" ? toChat : toMessages;
    const { tools } = agentFields(this.#text, requestBytes);
    const fields = { model, stream: true, ...(dialect === "chat" ? chatFields : messagesFields)(tools) };
    const items = (traffic.images ? imagesOf : transcriptOf)(this.#text, requestBytes - jsonBytes(fields));
    // Messages has its system prompt apart.
    if (dialect === "messages" && items[0]?.role === "developer") {
      Object.assign(fields, { system: items.shift()?.content[0].text });
      if (!traffic.systemAsInstructions) this.#items++;
    }
    this.#pieces = [Buffer.from(`${JSON.stringify(fields).slice(0, -1)},"messages":[`)];
    this.#append(items.filter(({ type }) => type !== "reasoning"));
  }

  next(): { body: Buffer; contextItems: number } {
    this.#newest = this.#callId
      ? toolOutput(this.#callId, this.#text.code((this.#traffic.growthBytes ?? 0) / CODE_BYTES_PER_CHARACTER))
      : message("user", this.#text.prose(80));
    const last = Buffer.from(`${JSON.stringify(this.#toMessage(this.#newest))}]}`);
    return { body: Buffer.concat([...this.#pieces, last]), contextItems: this.#items + 1 };
  }

  hear({ text, call }: Json): void {
    if (this.#traffic.style !== "toolLoop") return;
    this.#append([this.#newest, message("assistant", text), { type: "function_call", ...call }]);
    this.#callId = call.call_id;
  }

  #append(items: Json[]): void {
    this.#pieces.push(Buffer.from(`${JSON.stringify(items.map(this.#toMessage)).slice(1, -1)},`));
    this.#items += items.length;
  }
}

function chatFields(tools: Json[]): Json {
  const nested = tools.map(({ type, ...definition }) => ({ type, function: definition }));
  return { tools: nested, reasoning_effort: "medium", stream_options: { include_usage: true } };
}

function messagesFields(tools: Json[]): Json {
  const renamed = tools.map(({ name, description, parameters }) => ({ name, description, input_schema: parameters }));
  return { tools: renamed, output_config: { effort: "medium" }, max_tokens: 32_000 };
}

function toChat({ type, role, content, call_id: id, name, arguments: json, output }: Json): Json {
  if (type === "function_call_output") return { role: "tool", tool_call_id: id, content: output };
  if (type === "function_call") {
    return { role: "assistant", tool_calls: [{ id, type: "function", function: { name, arguments: json } }] };
  }
  const part = ({ text, image_url: url }: Json): Json =>
    url ? { type: "image_url", image_url: { url } } : { type: "text", text };
  return { role, content: content.map(part) };
}

function toMessages({ type, role, content, call_id: id, name, arguments: json, output }: Json): Json {
  if (type === "function_call_output")
    return { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: output }] };
  if (type === "function_call")
    return { role: "assistant", content: [{ type: "tool_use", id, name, input: JSON.parse(json) }] };
  const block = ({ text, image_url: url }: Json): Json =>
    url
      ? { type: "image", source: { type: "base64", media_type: "image/png", data: url.split(",")[1] } }
      : { type: "text", text };
  return { role, content: content.map(block) };
}
