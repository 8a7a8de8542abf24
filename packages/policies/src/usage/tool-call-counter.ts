import {
  contentOf,
  elementsIn,
  innerObject,
  type JsonObject,
  PAID_TOOLS,
  type PaidTool,
  type TurnEvent,
} from "@turnpike/core";
import type { ToolCalls } from "./cost.js";

const ITEM_TYPES = PAID_TOOLS.map((tool) => `${tool}_call`);
/** To search a longer event for each type takes more time than to scan its items. */
const MAX_SEARCHED_BYTES = 64 * 1024;

/** Counts a response's calls of the hosted tools that cost money. No item is parsed whole, since it may hold an image. */
export class ToolCallCounter {
  #streamed: PaidTool[] | undefined;

  /** Takes each output event. */
  see(event: TurnEvent): void {
    if (event.type !== "response.output_item.done" || !mayHavePaidCall(event)) return;
    this.#streamed ??= [];
    this.#streamed.push(...billedTool(event.fields.object("item")));
  }

  /** A reply that was not streamed has its items in the terminal event alone, and the Codex backend lists none there. */
  total(terminal: TurnEvent | undefined): ToolCalls | undefined {
    const output = terminal && mayHavePaidCall(terminal) ? contentOf(terminal.response?.raw("output")) : undefined;
    const tools = output?.length
      ? [...elementsIn(output)].flatMap((item) => billedTool(innerObject(item)))
      : this.#streamed;
    if (!tools?.length) return undefined;
    const calls: Partial<Record<PaidTool, number>> = {};
    for (const tool of tools) calls[tool] = (calls[tool] ?? 0) + 1;
    return calls;
  }
}

function mayHavePaidCall({ bytes }: TurnEvent): boolean {
  if (!bytes.includes('_call"')) return false;
  return bytes.length > MAX_SEARCHED_BYTES || ITEM_TYPES.some((type) => bytes.includes(type));
}

/** The tool that the item is a billed call of, if it is one. */
function billedTool(item: JsonObject | undefined): PaidTool[] {
  const tool = PAID_TOOLS[ITEM_TYPES.indexOf(item?.get("type") as string)];
  if (!tool || item?.get("status") === "failed") return [];
  // To open a page, or to look in one, is not billed as a search.
  return (item?.object("action")?.get("type") ?? "search") === "search" ? [tool] : [];
}
