import { createRequire } from "node:module";
import type { Logger } from "@turnpike/core";
import type Pino from "pino";
import { StdoutSink } from "./stdout-sink.js";

export type LogLevel = "info" | "warn" | "error" | "silent";

export interface LoggerOptions {
  /** Default: `info`, which has one line a turn. */
  readonly level?: LogLevel | undefined;
}

// Shared, so that two loggers cannot cut into each other's lines.
let sink: StdoutSink | undefined;

/**
 * Logs JSON lines to stdout, with one write a tick. A slow or closed pipe never holds up or ends the process:
 * beyond 8 MiB, lines are dropped and then counted in a warning. At exit it waits a second at most for the reader.
 */
export function createLogger({ level = "info" }: LoggerOptions = {}): Logger {
  let logger: Logger | undefined;
  const loaded = (): Logger => (logger ??= loadPino(level));
  return {
    info: (fields, message) => loaded().info(fields, message),
    warn: (fields, message) => loaded().warn(fields, message),
    error: (fields, message) => loaded().error(fields, message),
  };
}

function loadPino(level: LogLevel): Logger {
  // Not `import()`: a line that is logged just before the process exits could not wait for it.
  const pino: typeof Pino = createRequire(import.meta.url)("pino");
  sink ??= new StdoutSink();
  const logger = pino({ level, base: null, formatters: { level: (label) => ({ level: label }) } }, sink);
  sink.onDropped = (lines) => logger.warn({ lines }, "Log lines were dropped, because stdout was not read in time.");
  return logger;
}
