import { hash } from "node:crypto";
import { crc32 } from "node:zlib";
import { elementsOf } from "../bytes/json-list.js";
import { innerObject } from "../bytes/json-object.js";
import type { Turn } from "./turn.js";
import type { TurnRequest } from "./turn-request.js";

const MAX_NAME_LENGTH = 128;

/**
 * A key for the turn's session, within its client. A turn that names no session is known by how its conversation opens.
 * Two conversations that share a key only share an account and compete for a socket: no context follows the key.
 */
export function sessionOf({ sessionKey, client, session, request }: Turn): string {
  if (sessionKey) return sessionKey();
  const name = session ?? hashOpening(request);
  return JSON.stringify([client.id, name.length > MAX_NAME_LENGTH ? hash("sha1", name) : name]);
}

/** A copy whose session stays the same whatever becomes of its request: `key`, or else the one that it has now. */
export function withFixedSession<T extends Turn>(turn: T, key?: string): T {
  return { ...turn, sessionKey: () => (key ??= sessionOf(turn)) };
}

/** The instructions and the input through the first user message, which later turns repeat. */
function hashOpening(request: TurnRequest): string {
  let sum = crc32(request.raw("instructions") ?? "");
  for (const bytes of elementsOf(request.rawInput())) {
    const item = innerObject(bytes);
    sum = crc32(item?.raw("content") ?? bytes, sum);
    if (item?.get("role") === "user") break;
  }
  return `#${sum}`;
}
