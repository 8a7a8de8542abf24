import { hash } from "node:crypto";
import { elementsIn, type Item, type TurnRequest } from "@turnpike/core";

/** Items that are complete without an id. The calls of hosted tools are not: the API requires theirs. */
const HAS_OPTIONAL_ID = /^(message|agent_message|compaction|function_call|custom_tool_call|\w+_output)$/;

/** The part of a conversation that an account refused: its first `count` items, known by a digest of the last. */
export interface RefusedItems {
  readonly count: number;
  readonly lastDigest: string;
}

/**
 * Takes out what ties the first `count` input items to the account that made them, and that a model can do without:
 * reasoning items, and item ids. They go together, because an id alone makes the upstream ask for its reasoning item.
 * Returns the same request if there is nothing to take out.
 */
export function withoutForeignItems(request: TurnRequest, count: number = Number.POSITIVE_INFINITY): TurnRequest {
  let index = 0;
  return request.mapInput((item: Item | null) => {
    if (index++ >= count || !item) return item as Item;
    if (item.type === "reasoning") return undefined;
    const type = item.type ?? (item.role ? "message" : "item_reference");
    return item.id !== undefined && HAS_OPTIONAL_ID.test(type) ? { ...item, id: undefined } : item;
  });
}

export function refusedItemsOf(request: TurnRequest): RefusedItems {
  const items = itemsOf(request);
  return { count: items.length, lastDigest: digest(items.at(-1)) };
}

/** Takes the refused part out of a later request of the conversation. Reasoning that came after it is the account's own. */
export function withoutRefusedItems(request: TurnRequest, { count, lastDigest }: RefusedItems): TurnRequest {
  const isDelta = request.previousResponseId !== undefined;
  const startsAlike = !isDelta && digest(itemsOf(request)[count - 1]) === lastDigest;
  return startsAlike ? withoutForeignItems(request, count) : request;
}

export function hasCompaction(request: TurnRequest): boolean {
  return request.input.some((item: Item | null) => item?.type === "compaction");
}

function itemsOf(request: TurnRequest): Buffer[] {
  return request.inputParts().flatMap((part) => [...elementsIn(part)]);
}

function digest(item: Buffer | undefined): string {
  return hash("sha1", item ?? "", "base64url");
}
