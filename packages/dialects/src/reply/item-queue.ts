import { elementsOf, type TurnEvent } from "@turnpike/core";
import type { ResponseOutputItem } from "openai/resources/responses/responses";
import type { TextKind } from "./answer.js";

/** An output item that the client has not had in full. */
export interface QueuedItem {
  readonly index: number | undefined;
  readonly id: string | undefined;
  /** Whether its deltas go out as they come. If not, it goes out whole once it has finished. */
  readonly isLive: boolean;
  /** Whether the upstream said that it had begun. If not, other items may have begun unannounced too. */
  readonly wasAnnounced: boolean;
  /** The kinds of text that have gone out as deltas. */
  readonly streamed: { [Kind in TextKind]: boolean };
  finished: ResponseOutputItem | undefined;
}

/**
 * Puts a response's items in a line. Responses lets their events interleave, and the other APIs do not,
 * so only an item that is first in line from its start is streamed.
 */
export class ItemQueue {
  readonly #items: QueuedItem[] = [];
  readonly #finished: { index: number | undefined; id: string | undefined }[] = [];

  get first(): QueuedItem | undefined {
    return this.#items[0];
  }

  shift(): QueuedItem | undefined {
    return this.#items.shift();
  }

  begin(index: number | undefined, id: string | undefined, mayStream: boolean): void {
    this.#push(index, id, mayStream && this.#items.length === 0, true);
  }

  /** The item that a delta belongs to, if that one is being streamed. The delta is read only where there is doubt. */
  liveItemOf(delta: TurnEvent): QueuedItem | undefined {
    const first = this.#items[0] ?? this.#push(delta.get("output_index"), delta.get("item_id"), true, false);
    if (!first.isLive || first.finished) return undefined;
    if (first.wasAnnounced && this.#items.length === 1) return first;
    return isSame(first, delta.get("output_index"), delta.get("item_id")) ? first : undefined;
  }

  finish(index: number | undefined, item: ResponseOutputItem): void {
    // A repeated event must not make a second call.
    if (item.id && this.#finished.some((each) => each.id === item.id && each.index === index)) return;
    const queued = this.#items.find((each) => !each.finished && isSame(each, index, item.id));
    (queued ?? this.#push(index, item.id, false, true)).finished = item;
    this.#finished.push({ index, id: item.id });
  }

  /** Takes from the terminal event's `output` any item that had no event of its own to finish it. */
  finishAll(output: Buffer | undefined): void {
    const listed = [...elementsOf(output)];
    const finishedCount = this.#finished.length;
    if (listed.length <= finishedCount) return;
    const finishedIds = new Set(this.#finished.map(({ id }) => id));
    for (const [index, bytes] of listed.entries()) {
      const item: ResponseOutputItem = JSON.parse(String(bytes));
      const isKnown = item.id && !finishedIds.has(undefined) ? finishedIds.has(item.id) : index < finishedCount;
      if (!isKnown) this.finish(index, item);
    }
  }

  #push(index: number | undefined, id: string | undefined, isLive: boolean, wasAnnounced: boolean): QueuedItem {
    const streamed = { text: false, refusal: false, thinking: false };
    const item = { index, id, isLive, wasAnnounced, streamed, finished: undefined };
    this.#items.push(item);
    return item;
  }
}

/** By the index where both have one, since some servers give an item a new id in each event. */
function isSame(queued: QueuedItem, index: number | undefined, id: string | undefined): boolean {
  if (queued.index !== undefined && index !== undefined) return queued.index === index;
  return queued.id === undefined || id === undefined || queued.id === id;
}
