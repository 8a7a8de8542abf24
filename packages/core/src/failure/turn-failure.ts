import type { HeaderMap } from "../responses/headers.js";

/**
 * - `client`: the request. The account is not penalised, and the client gets the upstream's own error.
 * - `account`: its credentials, quota or models.
 * - `route`: the network or proxy on the way to it.
 * - `socket`: one connection.
 * - `upstream`: the service behind the account.
 * - `gateway`: Turnpike itself, or a policy.
 */
export type Blame = "client" | "account" | "route" | "socket" | "upstream" | "gateway";

/** How far the turn had come. `response` lasts from the end of the upload to the first output. */
export type Phase = "admission" | "connect" | "handshake" | "upload" | "response" | "output";

/** What went wrong, as a closed set that policies branch on and metrics use as a label. */
export type Reason =
  /** The request was refused, here or upstream. */
  | "refused"
  | "lost_parent"
  | "rejected_reasoning"
  /** The request names an item, a file or the like that this account does not have. */
  | "unknown_reference"
  /** This account does not support or permit something that the request uses, such as a tool. Another may. */
  | "unsupported_feature"
  /** The upstream does not take the field that `param` names. */
  | "rejected_field"
  /** Too large for a WebSocket message. */
  | "too_large"
  | "socket_aged"
  | "model_unsupported"
  /** The upstream does not have this call's endpoint. */
  | "no_endpoint"
  /** The account's key may not make this call. */
  | "missing_scope"
  /** The request alone is larger than the account's rate limit, so no wait would help. */
  | "exceeds_limit"
  /** There is no capacity for this request's size or service tier. Other requests are still served. */
  | "no_capacity"
  /** The response completed with no output and no usage. */
  | "empty_response"
  | "unauthorized"
  | "forbidden"
  | "deactivated"
  /** A usage limit with a reset time. */
  | "spent"
  | "no_credit"
  | "rate_limited"
  | "overloaded"
  | "server_error"
  /** Reset, closed early or found dead. */
  | "broken"
  | "timeout"
  | "protocol"
  | "unreachable"
  /** The web server or firewall in front of the upstream refused the request. */
  | "route_refused"
  | "upgrade_blocked"
  | "extension_refused"
  /** The turn's wait ran out while its accounts stayed full or rate-limited. */
  | "busy"
  /** No account can take the turn now. */
  | "unavailable"
  | "deadline"
  /** The process stood still, so timeouts and dead sockets say nothing about the upstream. */
  | "suspended"
  | "internal";

export interface FailureFacts {
  readonly blame: Blame;
  readonly phase: Phase;
  /** Reaches the client. Unless the client is to blame, it reaches logs too, so it holds no prompt and no secret. */
  readonly message: string;
  /** Default: `refused` for the client's failures, `internal` for the gateway's, else `server_error`. */
  readonly reason?: Reason | undefined;
  /** The status that the upstream gave, or that the client is to get for a refusal (default 400). */
  readonly status?: number | undefined;
  readonly code?: string | undefined;
  readonly type?: string | undefined;
  readonly param?: string | undefined;
  /** The upstream's whole error object, less what names an account. Set only when the client is to blame. */
  readonly details?: Readonly<Record<string, unknown>> | undefined;
  readonly retryAfterMs?: number | undefined;
  /** When a spent limit resets, in Unix milliseconds. */
  readonly resetsAt?: number | undefined;
  /** The limit that is spent, where it is not the account's main one. */
  readonly limit?: string | undefined;
  /** For `too_large`: a message size that the route does not take. */
  readonly refusedBytes?: number | undefined;
  readonly accountId?: string | undefined;
  /** The upstream's headers, which may tell of its quota. They do not reach the client. */
  readonly headers?: HeaderMap | undefined;
  /** The upstream's own `response.failed`, to be passed on as it is. */
  readonly original?: Buffer | undefined;
  /** The client must not send this request again, because it may already be running. */
  readonly mayBeRunning?: boolean | undefined;
  readonly cause?: unknown;
}

/** Why a turn or an attempt failed. Branch on `blame` and `reason`, never on the message. */
class Failure extends Error {
  override readonly name = "TurnFailure";
  readonly reason: Reason;

  /** A plug-in may import its own copy of Turnpike, and its failures count all the same. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && value.name === "TurnFailure";
  }

  constructor(facts: FailureFacts) {
    super(facts.message);
    Object.assign(this, facts);
    this.reason = facts.reason ?? DEFAULT_REASONS[facts.blame] ?? "server_error";
  }

  /** A copy that knows more. */
  with(facts: Partial<FailureFacts>): TurnFailure {
    return new TurnFailure({ ...(this as unknown as TurnFailure), message: this.message, ...facts });
  }
}

const DEFAULT_REASONS: Partial<Record<Blame, Reason>> = { client: "refused", gateway: "internal" };

export type TurnFailure = Failure & Omit<FailureFacts, "reason" | "message">;
export const TurnFailure = Failure as unknown as new (facts: FailureFacts) => TurnFailure;

/** Anything thrown, as a failure. An unknown error's text may hold a prompt or a secret, so only its class is named. */
export function asFailure(error: unknown): TurnFailure {
  if (error instanceof TurnFailure) return error;
  const message = `The gateway failed with an unexpected ${error instanceof Error ? error.name : "error"}.`;
  return new TurnFailure({ blame: "gateway", phase: "admission", message, cause: error });
}

/**
 * Refuses a turn before any upstream is asked. The client gets this status and code, and the turn is never tried again.
 * A 5xx is blamed on the gateway, and any other on the client. `param` names the request's field that is at fault.
 *
 * @example throw refusal(400, "store_not_allowed", "Responses may not be stored. Send store: false.", "store");
 */
export function refusal(status: number, code: string, message: string, param?: string): TurnFailure {
  const blame = status >= 500 ? "gateway" : "client";
  return new TurnFailure({ blame, reason: "refused", phase: "admission", status, code, message, param });
}

/** Whether the failure is the request's own or a refusal by the gateway. The client then gets its status and code. */
export function isRefusal({ blame, reason }: TurnFailure): boolean {
  return blame === "client" || reason === "refused";
}

/** The answer to a follow-up whose history is not known, in the form that makes Codex and pi send everything. */
export function parentNotFound(responseId: string): TurnFailure {
  const message = `Previous response with id '${responseId.slice(0, 128)}' not found. Send the full input without previous_response_id.`;
  return refusal(400, "previous_response_not_found", message, "previous_response_id");
}
