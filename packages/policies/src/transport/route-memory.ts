import { memoryMap, type SharedMap } from "@turnpike/core";

/** What turns have found out about each route, by its key. It is not shared: another replica may be on another network. */
export class RouteMemory {
  readonly refusesDeflate: SharedMap<true> = memoryMap();
  readonly latchedToSse: SharedMap<true> = memoryMap();
  /** The smallest message that was too large for a socket. */
  readonly refusedBytes: SharedMap<number> = memoryMap();
}
