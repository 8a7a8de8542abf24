export interface Signal {
  readonly status: number;
  readonly code?: string;
  readonly message?: string;
  /** How long the upstream asks that the account be left alone. */
  readonly outMs?: number;
}

const HOUR_MS = 3_600_000;

/** Errors that the upstream reports, as a refused upgrade, a status, an error frame or a failed response. */
export const SIGNALS = {
  serverError: { status: 500, code: "server_error" },
  overloaded: { status: 503, code: "server_is_overloaded" },
  briefLimit: { status: 429, code: "rate_limit_exceeded", message: "Try again in 400ms.", outMs: 400 },
  longLimit: { status: 429, code: "rate_limit_exceeded", message: "Try again in 30s.", outMs: 30_000 },
  spent: { status: 429, code: "usage_limit_reached", outMs: HOUR_MS },
  deactivated: { status: 403, code: "account_deactivated", outMs: HOUR_MS },
  expiredToken: { status: 401, code: "token_expired" },
  forbidden: { status: 403, code: "unsupported_country_region_territory" },
  noSuchModel: { status: 404, code: "model_not_found" },
  lostParent: { status: 400, code: "previous_response_not_found" },
  rejectedReasoning: { status: 400, code: "invalid_encrypted_content" },
  socketAged: { status: 400, code: "websocket_connection_limit_reached" },
  badRequest: { status: 400, code: "context_length_exceeded" },
  toolServerDown: { status: 424, code: "http_error" },
  overLimit: { status: 429, code: "rate_limit_exceeded", message: "Request too large for the model." },
  noCapacity: { status: 429, code: "resource_unavailable" },
  unknownFile: { status: 404, message: "Files [file-1] were not found" },
} satisfies Record<string, Signal>;

/**
 * Ways in which a connection fails. A stream that is `cut` ends cleanly, without a terminal event. A `slow` one has its
 * first event after the first-event timeout, and then goes on well.
 */
export const BREAKS = ["reset", "stall", "cut", "garbage", "tooLarge", "slow"] as const;

export type FaultKind = keyof typeof SIGNALS | (typeof BREAKS)[number];

export interface Fault {
  readonly kind: FaultKind;
  /** The step of the send that it replaces: 0 connect, 1 handshake, 2 upload, then each event up to the terminal one. */
  readonly at: number;
  /** Whether a signal within a stream is a `response.failed` rather than an `error`. */
  readonly asResponse: boolean;
}

/** No account would answer otherwise. */
export const BAD_REQUESTS: readonly unknown[] = ["badRequest", "toolServerDown"];
/** One account cannot serve this request, and still serves others. */
export const TOO_MUCH_FOR_ACCOUNT: readonly unknown[] = ["overLimit", "noCapacity", "unknownFile"];

/** Refusals about the account, which use up none of a turn's sends. */
export const ALWAYS_FREE: readonly unknown[] = [
  "briefLimit",
  "longLimit",
  "spent",
  "deactivated",
  ...TOO_MUCH_FOR_ACCOUNT,
];
/** These count when they refuse an upgrade, or until the repair that follows them has ended. */
export const MAYBE_FREE: readonly unknown[] = [
  ...ALWAYS_FREE,
  "expiredToken",
  "forbidden",
  "noSuchModel",
  "rejectedReasoning",
];
