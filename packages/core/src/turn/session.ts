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
  return JSON.stringify([client.id, shortened(session ?? hashOpening(request))]);
}

/** A copy whose session stays the same whatever becomes of its request: `key`, or else the one that it has now. */
export function withFixedSession<T extends Turn>(turn: T, key?: string): T {
  return { ...turn, sessionKey: () => (key ??= sessionOf(turn)) };
}

/**
 * Turns with the same key share an upstream socket on each account. A socket knows only its last response, so each
 * lane and each `thread-id`, such as a sub-agent's, has its own.
 */
export function socketKeyOf(turn: Turn): string {
  return `${sessionOf(turn)}\n${turn.lane ?? ""}\n${shortened(turn.headers["thread-id"] ?? "")}`;
}

function shortened(name: string): string {
  return name.length > MAX_NAME_LENGTH ? hash("sha1", name) : name;
}

/** The instructions and the input through the first user message, which later turns repeat. */
function hashOpening(request: TurnRequest): string {
  let sum = crc32(request.raw("instructions") ?? "");
  if (request.hasTextInput) return `#${crc32(request.raw("input") as Buffer, sum)}`;
  for (const bytes of elementsOf(request.rawInput())) {
    const item = innerObject(bytes);
    sum = crc32(item?.raw("content") ?? bytes, sum);
    if (item?.get("role") === "user") break;
  }
  return `#${sum}`;
}
