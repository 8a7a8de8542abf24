import { type Phase, TurnFailure } from "@turnpike/core";

/** The default phase. A socket does not know how far its turn has come, so `Exchange` corrects it. */
const phase: Phase = "response";

/** The code that ws, and the inflater in its place, give to a message past the limit. */
export const EVENT_TOO_LARGE = "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH";

export function extensionRefused(cause: Error): TurnFailure {
  const message = `The WebSocket extensions could not be agreed: ${cause.message}.`;
  return new TurnFailure({ blame: "route", reason: "extension_refused", phase: "handshake", message, cause });
}

export function tooLarge(bodyBytes: number, refusedBytes: number = bodyBytes): TurnFailure {
  const message = `The upstream does not take a WebSocket message of ${bodyBytes} bytes.`;
  return new TurnFailure({ blame: "route", reason: "too_large", phase: "upload", refusedBytes, message });
}

export function broken(how: string): TurnFailure {
  return new TurnFailure({ blame: "socket", reason: "broken", phase, message: `The upstream socket ${how}.` });
}

export function illegalFrame(cause: Error & { code?: string }, maxEventBytes: number): TurnFailure {
  const isTooLarge = cause.code === EVENT_TOO_LARGE;
  const message = isTooLarge
    ? `The upstream sent an event of more than ${maxEventBytes} bytes. Raise limits.maxMessage to accept it.`
    : `The upstream broke the WebSocket protocol (${cause.message}).`;
  return new TurnFailure({ blame: isTooLarge ? "upstream" : "socket", reason: "protocol", phase, message, cause });
}
