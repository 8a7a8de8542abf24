import { DEFAULT_MAX_JSON_DEPTH } from "./bytes/scanner.js";
import { DEFAULT_MAX_SENDS } from "./turn/turn-record.js";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const MIB = 1024 * 1024;

export interface Timeouts {
  /** To connect to an upstream, the upgrade included. */
  readonly connectMs: number;
  /** From the end of the upload to the first event. */
  readonly firstEventMs: number;
  /** Between events. Also how long a client may stall before it is dropped. */
  readonly idleMs: number;
  /** For a whole turn, every attempt included. */
  readonly turnMs: number;
  /** Of silence before a client gets a `keepalive`, and before a held preamble is let go. */
  readonly keepaliveMs: number;
  /** Between pings on a socket, and for the pong. */
  readonly pingMs: number;
  /** That a turn may wait for an account that is full or briefly rate-limited. */
  readonly queueMs: number;
  /** That running turns get to finish when the gateway stops. */
  readonly drainMs: number;
}

export const DEFAULT_TIMEOUTS: Timeouts = {
  connectMs: 15 * SECOND,
  firstEventMs: MINUTE,
  idleMs: 10 * MINUTE,
  turnMs: 60 * MINUTE,
  keepaliveMs: 15 * SECOND,
  pingMs: 10 * SECOND,
  queueMs: 30 * SECOND,
  drainMs: MINUTE,
};

/** How accounts and routes are treated, where the config's `pool` does not say. */
export const DEFAULT_POOL: Readonly<Record<"restAtPercent" | "pollEveryMs" | "sseLatchMs", number>> = {
  restAtPercent: 95,
  pollEveryMs: 5 * MINUTE,
  sseLatchMs: 10 * MINUTE,
};

export interface Limits {
  /** One request or event, after decompression. */
  readonly maxMessageBytes: number;
  readonly maxJsonDepth: number;
  /** Creates that wait on one client socket. */
  readonly maxQueuedTurns: number;
  /** Open client sockets and running HTTP calls. */
  readonly maxConnections: number;
  /** Requests that are being read, waiting or running, all together. */
  readonly maxInFlightBytes: number;
  readonly maxHistoryBytes: number;
  /** Cached upstream sockets. */
  readonly maxSockets: number;
  /** Tries at one turn. */
  readonly maxSends: number;
}

export const DEFAULT_LIMITS: Limits = {
  maxMessageBytes: 256 * MIB,
  maxJsonDepth: DEFAULT_MAX_JSON_DEPTH,
  maxQueuedTurns: 64,
  maxConnections: 10_000,
  maxInFlightBytes: 1024 * MIB,
  maxHistoryBytes: 256 * MIB,
  maxSockets: 10_000,
  maxSends: DEFAULT_MAX_SENDS,
};

/** What a gateway takes besides history and requests: Node, the code, and the heap with its garbage. */
const BASE_BYTES = 192 * MIB;
/** Evicted buffers wait for the garbage collector, and then leave holes that the allocator keeps. */
const HISTORY_FACTOR = 1.5;
/** A request is copied if it is compressed or comes in pieces, and the copies wait for the garbage collector. */
const IN_FLIGHT_FACTOR = 3;
/** Memory that is allowed for each client connection, with its upstream socket and its running turn. */
const BYTES_PER_CONNECTION = MIB / 4;

/** The default limits for a process that may use this much memory. None is above `DEFAULT_LIMITS`. */
export function limitsWithin(memoryBytes: number): Limits {
  const shareBytes = Math.floor(
    Math.max(memoryBytes - BASE_BYTES, memoryBytes / 4) / (HISTORY_FACTOR + IN_FLIGHT_FACTOR),
  );
  const connections = Math.ceil(memoryBytes / BYTES_PER_CONNECTION);
  const atMost = (limit: keyof Limits, value: number): number => Math.min(DEFAULT_LIMITS[limit], value);
  return {
    ...DEFAULT_LIMITS,
    maxMessageBytes: atMost("maxMessageBytes", Math.floor(shareBytes / 2)),
    maxInFlightBytes: atMost("maxInFlightBytes", shareBytes),
    maxHistoryBytes: atMost("maxHistoryBytes", shareBytes),
    maxConnections: atMost("maxConnections", connections),
    maxSockets: atMost("maxSockets", connections),
  };
}
