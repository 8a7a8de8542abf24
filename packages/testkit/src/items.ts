import type { Json } from "./json.js";

/** A user message, as an input item. */
export function userMessage(text: string): Json {
  return { type: "message", role: "user", content: [{ type: "input_text", text }] };
}

/** The result of the tool call `call`, as an input item. */
export function toolResult(call: Json | undefined, output: string): Json {
  return { type: `${call?.type}_output`, call_id: call?.call_id, output };
}

/** The text of a message item; empty for any other item. */
export function textOf(item: Json | undefined): string {
  const content = item?.content;
  if (typeof content === "string") return content;
  return Array.isArray(content) ? content.map((part) => part?.text ?? "").join("") : "";
}

/**
 * One line an item, without ids or statuses, for comparing conversations.
 *
 * @example transcript(request.context) // ["user: hi", "function_call: ls {}", "function_call_output: ok"]
 */
export function transcript(items: readonly Json[]): string[] {
  return items.map((item) => {
    if (item.role) return `${item.role}: ${textOf(item)}`;
    if (item.name) return `${item.type}: ${item.name} ${item.arguments ?? item.input}`;
    if (item.output === undefined) return item.type;
    return `${item.type}: ${typeof item.output === "string" ? item.output : JSON.stringify(item.output)}`;
  });
}

export function isToolCall(item: Json): boolean {
  return item.type === "function_call" || item.type === "custom_tool_call";
}

/** A request's `input` as a list: a string stands for one user message. */
export function inputItems(input: string | Json[] | null | undefined): Json[] {
  return typeof input === "string" ? [userMessage(input)] : (input ?? []);
}
