import type { JsonTree } from "@turnpike/core";
import type { ResponseInputContent } from "openai/resources/responses/responses";
import type { Text, Unparsed } from "../json-writer.js";

/** A piece of what a user, a developer or a tool says. */
export type Part = Exclude<Unparsed<ResponseInputContent>, JsonTree>;

/** An item of the Responses `input`. */
export interface InputItem {
  readonly type: string;
  readonly role?: string;
  readonly [field: string]: unknown;
}

export function textPart(text: Text): Part {
  return { type: "input_text", text };
}

/** No item for no parts, which the upstream would refuse. */
export function inputMessage(role: "user" | "developer", content: readonly Part[]): InputItem[] {
  return content.length > 0 ? [{ type: "message", role, content }] : [];
}

export function assistantMessage(content: readonly object[]): InputItem[] {
  return content.length > 0 ? [{ type: "message", role: "assistant", content }] : [];
}

/** Clients write `""` where the model said nothing. */
export function outputText(text: JsonTree): object[] {
  return text.byteLength > 2 ? [{ type: "output_text", text }] : [];
}

/** A lone text is a plain string, which every upstream takes, whether the client gave a string or a list. */
export function callOutput(type: string, callId: string, parts: readonly Part[]): InputItem {
  const [first = textPart("")] = parts;
  return { type, call_id: callId, output: parts.length <= 1 && "text" in first ? first.text : parts };
}
