import { hash } from "node:crypto";
import { elementsIn, type TurnRequest } from "@turnpike/core";
import { digestInput, extendDigest, type InputDigest, startsWith } from "./input-digest.js";
import { digestItem, type ItemDigest, isSameItem } from "./item-digest.js";
import { chainOf, type RememberedResponse, type ResponseInMemory } from "./remembered-response.js";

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

/** What it takes to recognise the next step of a client that resends everything. */
export interface ResentRequest {
  /** A digest of the fields besides the input. */
  readonly settings: string;
  readonly inputLength: number;
  /** False if a policy or a repair gave the upstream some other input, which a delta must not build on. */
  readonly wasSentUnchanged: boolean;
  /** Made only when the content leaves memory, since comparing bytes is cheaper than hashing them. */
  digests?: Digests;
}

interface Digests {
  readonly input: InputDigest;
  readonly output: readonly ItemDigest[];
}

/** How a full input continues an earlier response. */
export interface Extension {
  readonly parent: RememberedResponse;
  readonly parentRequest: ResentRequest;
  /** The items after the parent's output. */
  readonly added: Buffer;
}

export function digestSettings(request: TurnRequest): string {
  const keys = request.keys().filter((key) => !NOT_SETTINGS.has(key));
  const parts = keys.sort().flatMap((key) => [Buffer.from(`\0${key}\0`), request.raw(key) as Buffer]);
  return hash("sha1", Buffer.concat(parts), "base64url");
}

/** The digests of a response that is about to leave memory. */
export function digestContent(response: ResponseInMemory): Digests {
  return { input: digestInput(inputOf(response)), output: digestOutput(response.content.output) };
}

/** The digests of a response that is not kept in memory, as when its parent has left it. */
export function digestStep(extension: Extension | undefined, input: Buffer, output: Buffer): Digests {
  const prefix = extension?.parentRequest.digests?.input;
  return { input: prefix ? extendDigest(prefix, input) : digestInput([input]), output: digestOutput(output) };
}

/**
 * Splits `input`, the content of a list, if it is exactly what `parent` was asked, then what it said, then something new.
 * What it was asked must be the same byte for byte; what it said may have been rewritten as clients do.
 */
export function findExtension(
  parent: RememberedResponse,
  settings: () => string,
  input: Buffer,
): Extension | undefined {
  const { resent, content } = parent;
  if (!resent || input.length <= resent.inputLength) return undefined;
  const { digests, inputLength } = resent;
  let at = inputLength === 0 ? 0 : afterComma(input, inputLength);
  if (at === input.length || !(digests ? startsWith(input, digests.input) : startsWithAll(input, inputOf(parent))))
    return undefined;
  for (const said of digests?.output ?? elementsIn(content?.output as Buffer)) {
    const [echo] = elementsIn(input.subarray(at));
    if (!echo || !isEchoOf(said, echo)) return undefined;
    at = afterComma(input, at + echo.length);
  }
  const extendsParent = at < input.length && resent.settings === settings();
  return extendsParent ? { parent, parentRequest: resent, added: input.subarray(at) } : undefined;
}

function inputOf(response: RememberedResponse): Buffer[] {
  return chainOf(response).map(({ content }) => content.appended as Buffer);
}

function digestOutput(output: Buffer): ItemDigest[] {
  return Array.from(elementsIn(output), digestItem);
}

function isEchoOf(said: Buffer | ItemDigest, echo: Buffer): boolean {
  if (!Buffer.isBuffer(said)) return isSameItem(said, digestItem(echo));
  return said.equals(echo) || isSameItem(digestItem(said), digestItem(echo));
}

function startsWithAll(input: Buffer, pieces: readonly Buffer[]): boolean {
  let end = 0;
  return pieces.every((piece) => {
    end += piece.length;
    return piece.compare(input, end - piece.length, end) === 0;
  });
}

/** Where the next element starts, or the end of the input if no comma follows. */
function afterComma(input: Buffer, from: number): number {
  let at = from;
  while ((input[at] ?? COMMA) <= 0x20) at++;
  if (input[at++] !== COMMA) return input.length;
  while ((input[at] ?? COMMA) <= 0x20) at++;
  return at;
}
