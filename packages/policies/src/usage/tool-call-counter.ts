import { PAID_TOOLS, type PaidTool, type TurnEvent } from "@turnpike/core";
import type { ToolCalls } from "./cost.js";

const ITEM_TYPES = PAID_TOOLS.map((tool) => `${tool}_call`);

interface OutputItem {
  readonly type?: unknown;
  readonly status?: unknown;
  readonly action?: { readonly type?: unknown } | null;
}

/** Counts a response's calls of the hosted tools that cost money. It parses only an event that names such a call. */
export class ToolCallCounter {
  #streamed: OutputItem[] | undefined;

  /** Takes each output event. */
  see(event: TurnEvent): void {
    if (event.type !== "response.output_item.done" || !namesPaidCall(event)) return;
    const { type, status, action } = event.get<OutputItem | null>("item") ?? {};
    this.#streamed ??= [];
    this.#streamed.push({ type, status, action });
  }

  /** A reply that was not streamed has its items in the terminal event alone, and the Codex backend lists none there. */
  total(terminal: TurnEvent | undefined): ToolCalls | undefined {
    const listed = terminal && namesPaidCall(terminal) ? terminal.response?.get<unknown>("output") : undefined;
    const items: (OutputItem | null)[] | undefined =
      Array.isArray(listed) && listed.length > 0 ? listed : this.#streamed;
    if (!items) return undefined;
    const calls: Partial<Record<PaidTool, number>> = {};
    for (const item of items) {
      const tool = PAID_TOOLS[ITEM_TYPES.indexOf(item?.type as string)];
      // To open a page, or to look in one, is not billed as a search.
      const isBilled = item?.status !== "failed" && (item?.action?.type ?? "search") === "search";
      if (tool && isBilled) calls[tool] = (calls[tool] ?? 0) + 1;
    }
    return calls;
  }
}

function namesPaidCall({ bytes }: TurnEvent): boolean {
  return bytes.includes('_call"') && ITEM_TYPES.some((type) => bytes.includes(type));
}
