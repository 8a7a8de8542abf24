import { setFlagsFromString } from "node:v8";

/** With less, the garbage that a larger heap holds would take the room of history and requests. */
const LEAST_MEMORY_BYTES = 2 * 1024 ** 3;

/**
 * V8 counts buffers against the room that it gives the heap between full collections, and sizes that room by the heap.
 * A gateway has a small heap and many buffers, so by default it collects in full every hundred large turns or so.
 */
export function tuneHeap(memoryBytes: number): void {
  if (memoryBytes >= LEAST_MEMORY_BYTES) setFlagsFromString("--heap-growing-percent=400");
}
