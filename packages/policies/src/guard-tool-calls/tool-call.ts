import { type Item, REPLY, type TurnEvent } from "@turnpike/core";

/** An output item that asks the client to do something. */
export interface ToolCall extends Item {
  /** Of a function, a custom tool or an MCP tool. */
  readonly name?: string;
  /** JSON text, for a function call or an MCP approval. Other kinds have `input`, `action` or `operation`. */
  readonly arguments?: string;
}

export const ITEM_ADDED = "response.output_item.added";

/** The upstream runs these itself, so there is nothing left to prevent. */
const HOSTED = "web_search_call|file_search_call|code_interpreter_call|image_generation_call|mcp_call|mcp_list_tools";
const PASSIVE = "message|reasoning|compaction|additional_tools|mcp_approval_response|tool_search_output";
const HARMLESS_ITEM = new RegExp(`^(${PASSIVE}|${HOSTED}|\\w+_call_output)$`);
const HARMLESS_EVENT = new RegExp(
  `^response\\.(output_text|content_part|refusal|reasoning|audio|compaction|shell_call_output|${HOSTED})[._]`,
);

/**
 * Whether an event is known to hold no part of a call. Its values are not parsed.
 * @throws TurnFailure when it repeats a key, since a client might then read another type.
 */
export function isHarmless({ type, fields }: TurnEvent): boolean {
  return HARMLESS_EVENT.test(type) && !fields.has("item");
}

/** A kind of item that is not known counts as a call. */
export function isToolCall(item: unknown): item is ToolCall {
  if (typeof item !== "object" || item === null) return false;
  const { type, role } = item as Item;
  return type === undefined ? role === undefined : typeof type !== "string" || !HARMLESS_ITEM.test(type);
}

/** Each call that the event shows as a whole: its `item`, its response's `output`, or the `data` of a list. */
export function wholeCallsIn(event: TurnEvent): ToolCall[] {
  if (isHarmless(event)) return [];
  const item = event.type === ITEM_ADDED ? undefined : event.get("item");
  const listed = event.type === REPLY ? event.get("data") : undefined;
  return [item, listed, event.response?.get("output")].flat().filter(isToolCall);
}
