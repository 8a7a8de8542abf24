import { setFlagsFromString } from "node:v8";

/**
 * V8 counts buffers against the room that it gives the heap between full collections, and sizes that room by the heap.
 * A gateway has a small heap and many buffers, so by default it collects in full every hundred large turns or so.
 */
export function tuneHeap(): void {
  setFlagsFromString("--heap-growing-percent=400");
}
