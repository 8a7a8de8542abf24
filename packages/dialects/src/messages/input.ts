import { QuotedJson } from "../json-writer.js";
import type { Field } from "../request/field.js";
import { assistantMessage, callOutput, type InputItem, inputMessage, outputText, textPart } from "../request/items.js";
import type { CallNames } from "../request/names.js";
import { CONTENT_TYPES, contentParts, partsOf, systemParts } from "./content.js";
import { encryptedContentIn } from "./signature.js";

/** What a hosted tool did. The gateway restores its own searches, and Claude's mean nothing to another model. */
const HOSTED_TOOL_BLOCK = /^\w+_tool_(use|result)$/;

/** The system prompt and the messages as Responses items. */
export function* messagesInput(body: Field, names: CallNames, generates: boolean): Generator<InputItem> {
  yield* inputMessage("developer", systemParts(body.get("system")));
  const messages = body.need("messages");
  if (messages.isEmpty) throw messages.invalid("must hold at least one message");
  let prefill: Field | undefined;
  for (const message of messages.elements()) {
    const role = message.need("role").oneOf("user", "assistant", "system");
    const content = message.need("content");
    prefill = role === "assistant" && !content.isEmpty ? message : undefined;
    if (role === "system") yield* inputMessage("developer", systemParts(content));
    else if (role === "user") yield* userItems(content, names);
    else if (content.isString) yield* assistantMessage(outputText(content.tree));
    else for (const block of content.parts()) yield* assistantItems(block, names);
  }
  if (prefill && generates) {
    throw prefill.unsupported("The model cannot continue an assistant message (prefill). End with a user message.");
  }
}

/** Results come first, since each must follow its call. */
function* userItems(content: Field, names: CallNames): Generator<InputItem> {
  if (content.isString) return yield* inputMessage("user", [textPart(content.tree)]);
  const others: Field[] = [];
  for (const block of content.parts()) {
    if (block.need("type").oneOf("tool_result", ...CONTENT_TYPES) === "tool_result") yield toolResult(block, names);
    else others.push(block);
  }
  yield* inputMessage("user", others.flatMap(partsOf));
}

function toolResult(block: Field, names: CallNames): InputItem {
  const id = names.idForUpstream(block.need("tool_use_id").name());
  const content = block.get("content");
  const parts = content ? contentParts(content) : [];
  // Responses has no flag for it.
  if (block.get("is_error")?.boolean()) parts.unshift(textPart("The tool failed with this error:"));
  return callOutput("function_call_output", id, parts);
}

function assistantItems(block: Field, names: CallNames): InputItem[] {
  const type = block.need("type");
  if (HOSTED_TOOL_BLOCK.test(type.name())) return [];
  switch (type.oneOf("text", "tool_use", "thinking", "redacted_thinking")) {
    case "text":
      return assistantMessage(outputText(block.need("text").as("string")));
    case "tool_use": {
      const id = names.idForUpstream(block.need("id").name());
      const name = names.toolForUpstream(block.need("name").name());
      return [
        { type: "function_call", call_id: id, name, arguments: new QuotedJson(block.need("input").as("object")) },
      ];
    }
    case "thinking":
      return reasoning(block);
    case "redacted_thinking":
      return [];
  }
}

function reasoning(block: Field): InputItem[] {
  const signature = block.get("signature")?.as("string");
  const encrypted = signature && encryptedContentIn(signature);
  if (!encrypted) return [];
  const thinking = block.get("thinking");
  const summary = thinking && !thinking.isEmpty ? [{ type: "summary_text", text: thinking.as("string") }] : [];
  return [{ type: "reasoning", summary, encrypted_content: encrypted }];
}
