import { TurnFailure } from "@turnpike/core";

export function protocolFailure(message: string): TurnFailure {
  return new TurnFailure({ blame: "upstream", reason: "protocol", phase: "response", message });
}

export function oversizeFailure(maxBytes: number): TurnFailure {
  return protocolFailure(
    `The upstream sent a message of more than ${maxBytes} bytes. Raise limits.maxMessage to take it.`,
  );
}
