import { addPiece, joinBytes, refusal } from "@turnpike/core";
import type { HttpRequest } from "../http/messages.js";
import type { InFlightBytes } from "../limits/fair-limit.js";
import type { EndpointSettings } from "../options.js";
import { tooLarge, tooManyBytesInFlight, uploadTooSlow } from "../refusals.js";
import { contentCoding } from "./content-coding.js";

/**
 * An upload counts whole, and gets its one buffer, once this share of it has come. So announcing a length costs the
 * gateway nothing, and an upload that has no room is refused before much of it is held.
 */
export const RESERVE_AFTER_FRACTION = 1 / 16;

/** Reads and decodes a request's body, holding its size in `inFlight`. @throws TurnFailure */
export async function readBody(
  request: HttpRequest,
  settings: EndpointSettings,
  inFlight: InFlightBytes,
): Promise<Buffer> {
  if (request.readableEnded) {
    throw refusal(
      500,
      "body_already_read",
      "The host server read the body first. Mount the gateway before its parser.",
    );
  }
  const coding = contentCoding(request.headers["content-encoding"]);
  const bytes = await readBytes(request, settings, inFlight);
  const body = coding ? await coding(bytes, settings.limits.maxMessageBytes, inFlight) : bytes;
  inFlight.resizeOrThrow(body.length);
  return body;
}

function readBytes(
  request: HttpRequest,
  { limits, timeouts }: EndpointSettings,
  inFlight: InFlightBytes,
): Promise<Buffer> {
  const announced = Number(request.headers["content-length"]);
  if (announced > limits.maxMessageBytes) throw tooLarge(limits.maxMessageBytes);
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] = [];
    let whole: Buffer | undefined;
    let length = 0;
    const isEarnest = (): boolean => length < announced && length >= announced * RESERVE_AFTER_FRACTION;
    const stop = (): void => {
      clearTimeout(timer);
      request.off("data", onData).off("end", onEnd).off("close", onClose);
    };
    const fail = (failure: unknown): void => {
      stop();
      reject(failure);
    };
    const onData = (chunk: Buffer): void => {
      length += chunk.length;
      if (length > limits.maxMessageBytes) fail(tooLarge(limits.maxMessageBytes));
      else if (!inFlight.resize(isEarnest() ? announced : length)) fail(tooManyBytesInFlight());
      else if (whole) whole.set(chunk, length - chunk.length);
      else keep(chunk);
    };
    const keep = (chunk: Buffer): void => {
      addPiece(chunks, chunk);
      if (chunks.length > 1 && isEarnest()) {
        whole = Buffer.allocUnsafe(announced);
        let at = 0;
        for (const earlier of chunks) at += earlier.copy(whole, at);
        chunks = [];
      }
    };
    const onEnd = (): void => {
      stop();
      resolve(whole?.subarray(0, length) ?? joinBytes(chunks));
    };
    const onClose = (): void => fail(refusal(400, "upload_aborted", "The request was cut short."));
    const timer = setTimeout(() => fail(uploadTooSlow(timeouts.idleMs)), timeouts.idleMs);
    request.on("data", onData).on("end", onEnd).on("close", onClose);
  });
}
