import type { Json } from "turnpike/testkit";
import type { Check } from "./turn-check.js";

/** A client's kept-alive connection. */
export interface Connection {
  /** Resolves with the completed response, and rejects if `check` throws or the connection breaks. */
  send(body: Buffer, check: Check, lane: string): Promise<Json>;
  close(): void;
}
