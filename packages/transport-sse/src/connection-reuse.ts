import { subscribe } from "node:diagnostics_channel";
import type { TurnRecord } from "@turnpike/core";

const usedSockets = new WeakSet<object>();
let waiting: ((socket: object) => void) | undefined;
let isListening = false;

/** Notes whether a request goes on a connection that has lain open, which the upstream may have closed a moment ago. */
export function noteConnection(record: TurnRecord, socket: object, wasSpare: boolean | undefined): void {
  record.note(usedSockets.has(socket) ? { socket: "reused" } : { socket: "new", wasSpare });
  usedSockets.add(socket);
}

/**
 * Calls back with the socket of the request that is about to be written. Call it from `onConnect`: undici shows the
 * socket only on a diagnostics channel, and does so in the same tick.
 */
export function withNextSocket(callback: (socket: object) => void): void {
  waiting = callback;
  if (isListening) return;
  isListening = true;
  subscribe("undici:client:sendHeaders", (message) => {
    waiting?.((message as { socket: object }).socket);
    waiting = undefined;
  });
}
