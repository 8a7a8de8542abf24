import { QuotedJson } from "../json-writer.js";
import type { Field } from "../request/field.js";
import {
  assistantMessage,
  callOutput,
  type InputItem,
  inputMessage,
  outputText,
  type Part,
  textPart,
} from "../request/items.js";
import type { CallNames } from "../request/names.js";

const NO_AUDIO = "Audio is not supported.";

/** Chat messages as Responses items. Only known keys are read, so `name` and a client's own stay behind. */
export function* chatInput(messages: Field, names: CallNames): Generator<InputItem> {
  const customCallIds = new Set<string>();
  // The old `function_call` has no id, and its result is the next `function` message.
  let functionCalls = 0;
  for (const message of messages.elements()) {
    const role = message.need("role").oneOf("system", "developer", "user", "assistant", "tool", "function");
    const content = message.get("content");
    if (role === "assistant") {
      yield* assistantMessage(assistantParts(message));
      for (const call of message.get("tool_calls")?.elements() ?? []) {
        const id = names.idForUpstream(call.need("id").name());
        const custom = call.get("custom");
        if (custom) customCallIds.add(id);
        yield custom ? customCall(id, custom, names) : functionCall(id, call.need("function"), names);
      }
      const oldCall = message.get("function_call");
      if (oldCall) yield functionCall(`call_${++functionCalls}`, oldCall, names);
    } else if (role === "tool") {
      const id = names.idForUpstream(message.need("tool_call_id").name());
      yield callOutput(
        customCallIds.has(id) ? "custom_tool_call_output" : "function_call_output",
        id,
        partsOf(content),
      );
    } else if (role === "function") {
      yield callOutput("function_call_output", `call_${functionCalls}`, partsOf(content));
    } else {
      yield* inputMessage(role === "user" ? "user" : "developer", partsOf(message.need("content")));
    }
  }
}

function functionCall(id: string, call: Field, names: CallNames): InputItem {
  const name = names.toolForUpstream(call.need("name").name());
  const given = call.get("arguments");
  // Some clients keep the arguments parsed.
  const json = given?.tree.kind === "object" ? new QuotedJson(given.tree) : given?.as("string");
  return { type: "function_call", call_id: id, name, arguments: json ?? "{}" };
}

function customCall(id: string, call: Field, names: CallNames): InputItem {
  const name = names.toolForUpstream(call.need("name").name());
  return { type: "custom_tool_call", call_id: id, name, input: call.need("input").as("string") };
}

function assistantParts(message: Field): object[] {
  const audio = message.get("audio");
  if (audio) throw audio.unsupported(NO_AUDIO);
  const content = message.get("content");
  const parts = content?.isString ? outputText(content.tree) : [...(content?.parts() ?? [])].flatMap(assistantPart);
  return [...parts, ...refusalPart(message)];
}

function assistantPart(part: Field): object[] {
  const type = part.need("type").oneOf("text", "refusal", "thinking", "reasoning");
  if (type === "text") return outputText(part.need("text").as("string"));
  // Reasoning that a client has kept as text is not the model's own item, which the gateway restores.
  return type === "refusal" ? refusalPart(part) : [];
}

function refusalPart(holder: Field): object[] {
  const refusal = holder.get("refusal");
  return refusal && !refusal.isEmpty ? [{ type: "refusal", refusal: refusal.as("string") }] : [];
}

function partsOf(content: Field | undefined): Part[] {
  if (!content) return [];
  return content.isString ? [textPart(content.tree)] : Array.from(content.parts(), partOf);
}

function partOf(part: Field): Part {
  switch (part.need("type").oneOf("text", "image_url", "file", "input_audio")) {
    case "text":
      return textPart(part.need("text").as("string"));
    case "image_url": {
      const image = part.need("image_url");
      const [url, detail] = image.isString ? [image] : [image.need("url"), image.get("detail")];
      return { type: "input_image", image_url: url.as("string"), detail: detail?.as("string") ?? "auto" };
    }
    case "file": {
      const file = part.need("file");
      const id = file.get("file_id");
      if (id) return { type: "input_file", file_id: id.as("string") };
      // The upstream wants a name with the data. PDF is the one kind of file that Chat takes.
      const filename = file.get("filename")?.as("string") ?? "document.pdf";
      return { type: "input_file", filename, file_data: file.need("file_data").as("string") };
    }
    case "input_audio":
      throw (part.get("input_audio") ?? part).unsupported(NO_AUDIO);
  }
}
