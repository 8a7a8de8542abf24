import { hash } from "node:crypto";
import { elementsIn, type TurnRequest } from "@turnpike/core";
import { chainOf, type RememberedResponse } from "./remembered-response.js";
import { isSameItem } from "./same-item.js";

const COMMA = 0x2c;
/** Fields that differ from step to step, or between transports, without the model being asked anything else. */
const NOT_SETTINGS: ReadonlySet<string> = new Set([
  "input",
  "previous_response_id",
  "type",
  "stream",
  "stream_id",
  "generate",
  "client_metadata",
]);

/** How a full input continues an earlier response. */
export interface Extension {
  readonly parent: RememberedResponse;
  readonly echo: Buffer;
  readonly added: Buffer;
}

/** A digest of all that a request asks besides its input. */
export function digestSettings(request: TurnRequest): string {
  const keys = request.keys().filter((key) => !NOT_SETTINGS.has(key));
  const parts = keys.sort().flatMap((key) => [Buffer.from(`\0${key}\0`), request.raw(key) as Buffer]);
  return hash("sha1", Buffer.concat(parts), "base64url");
}

/**
 * Splits `input`, the content of a list, if it is exactly what `head` saw, then what it said, then something new.
 * What it saw must be the same byte for byte; what it said may have been rewritten as clients do.
 */
export function findExtension(head: RememberedResponse, input: Buffer): Extension | undefined {
  if (head.queued) return undefined;
  let at = 0;
  for (const link of chainOf(head)) {
    for (const seen of [link.echo, link.input]) {
      if (!seen?.length) continue;
      const end = at + seen.length;
      if (end > input.length || seen.compare(input, at, end) !== 0) return undefined;
      at = afterComma(input, end);
    }
  }
  const echoStart = at;
  let echoEnd = at;
  for (const said of elementsIn(head.output)) {
    const [resent] = elementsIn(input.subarray(at));
    if (!resent || !isSameItem(said, resent)) return undefined;
    echoEnd = at + resent.length;
    at = afterComma(input, echoEnd);
  }
  return at < input.length
    ? { parent: head, echo: input.subarray(echoStart, echoEnd), added: input.subarray(at) }
    : undefined;
}

/** Where the next element starts, or the end of the input if no comma follows. */
function afterComma(input: Buffer, from: number): number {
  let at = from;
  while ((input[at] ?? COMMA) <= 0x20) at++;
  if (input[at++] !== COMMA) return input.length;
  while ((input[at] ?? COMMA) <= 0x20) at++;
  return at;
}
