import { refusal, type TurnFailure } from "@turnpike/core";

export function tooLarge(maxBytes: number): TurnFailure {
  const message = `The request is larger than the limit of ${maxBytes} bytes. Send less, or raise limits.maxMessage.`;
  return refusal(413, "request_too_large", message);
}

export function tooManyBytesInFlight(): TurnFailure {
  return refusal(503, "gateway_busy", "The gateway holds too many request bytes at once. Try again shortly.");
}

export function tooManyConnections(): TurnFailure {
  return refusal(503, "too_many_connections", "The gateway has too many open connections. Try again shortly.");
}

export function overloaded(): TurnFailure {
  return refusal(503, "gateway_overloaded", "The gateway has more turns than it can serve. Try again shortly.");
}

export function uploadTooSlow(timeoutMs: number): TurnFailure {
  return refusal(408, "upload_timeout", `The request did not arrive within ${timeoutMs} ms. Send it again.`);
}

export function shuttingDown(): TurnFailure {
  return refusal(503, "gateway_draining", "The gateway is shutting down. Send the request again.");
}
