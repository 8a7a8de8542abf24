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
export function sessionOf({ record, client, session, request }: Turn): string {
  if (record.sessionKey !== undefined) return record.sessionKey;
  const name = session ?? hashOpening(request);
  record.sessionKey = JSON.stringify([client.id, name.length > MAX_NAME_LENGTH ? hash("sha1", name) : name]);
  return record.sessionKey;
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
