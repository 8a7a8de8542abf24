import { subscribe } from "node:diagnostics_channel";
import type { TurnRecord } from "@turnpike/core";

const usedSockets = new WeakSet<object>();
let sending: TurnRecord | undefined;
let isListening = false;

/**
 * Notes whether the request that is about to be written goes on a connection that was used before, which the upstream
 * may have closed a moment ago. Call it from `onConnect`: undici shows the socket only on a diagnostics channel,
 * and does so in the same tick.
 */
export function noteConnectionReuse(record: TurnRecord): void {
  sending = record;
  if (isListening) return;
  isListening = true;
  subscribe("undici:client:sendHeaders", (message) => {
    const { socket } = message as { socket: object };
    sending?.note({ socket: usedSockets.has(socket) ? "reused" : "new" });
    sending = undefined;
    usedSockets.add(socket);
  });
}
