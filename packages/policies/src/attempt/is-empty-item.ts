import type { TurnEvent } from "@turnpike/core";

/** An empty item is a few hundred bytes, or some thousands with encrypted content. A larger one is not worth parsing. */
const MAX_EMPTY_ITEM_BYTES = 16 * 1024;

interface OutputItem {
  readonly type?: unknown;
  readonly content?: { readonly length?: number } | null;
  readonly summary?: { readonly length?: number } | null;
  readonly encrypted_content?: unknown;
}

/** Whether the event only opens or closes a reasoning or message item that has nothing to show, keep or act on. */
export function isEmptyItem(event: TurnEvent): boolean {
  const isDone = event.type === "response.output_item.done";
  if ((!isDone && event.type !== "response.output_item.added") || event.bytes.length > MAX_EMPTY_ITEM_BYTES)
    return false;
  const item = event.get<OutputItem | null>("item");
  if (item?.type !== "reasoning" && item?.type !== "message") return false;
  // A client keeps the encrypted content of a finished item alone.
  return !item.content?.length && !item.summary?.length && !(isDone && item.encrypted_content);
}
