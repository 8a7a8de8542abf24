import type { Logger, TurnFailure } from "@turnpike/core";

const STACK_FRAME = /^ {4}at .*:\d+:\d+\)?$/;

/** Logs where a fault of the gateway's arose. An error's message may quote a prompt or a secret, so it is left out. */
export function logFault(logger: Logger, failure: TurnFailure, requestId: string): void {
  const cause = failure.cause ?? failure;
  const error = cause instanceof Error ? cause : undefined;
  const stack = String(error?.stack)
    .replace(error?.message ?? "", "")
    .split("\n")
    .filter((line) => STACK_FRAME.test(line))
    .map((line) => line.trim());
  const fields = { requestId, reason: failure.reason, errorClass: error?.name ?? typeof cause, stack };
  logger.error(fields, failure.message);
}
