import type { HeaderMap } from "../responses/headers.js";
import type { Call } from "../turn/call.js";
import type { TurnRequest } from "../turn/turn-request.js";

/** The way to an upstream. Accounts with the same `key` share what is learnt about it. */
export interface Route {
  /** Names the base URL and the proxy. It holds no password. */
  readonly key: string;
  /** Without a trailing slash, such as `https://api.openai.com/v1`. */
  readonly baseUrl: string;
  /** The proxy's URL, with `NO_PROXY` already applied. */
  readonly proxy?: string | undefined;
  /** Certificates to trust besides the usual ones, as PEM. */
  readonly ca?: string | undefined;
}

export interface Credentials {
  readonly headers: HeaderMap;
  /** Differs when the secret does, and does not reveal it. */
  readonly fingerprint: string;
}

/** How much of one limit is used. */
export interface QuotaWindow {
  /** Such as `primary`, `secondary`, `requests` or `tokens`. */
  readonly name: string;
  /** Set where the limit is one model's, as those of the API and Azure are. */
  readonly model?: string | undefined;
  /** Set for a login's limit other than its main one. */
  readonly limit?: string | undefined;
  readonly usedPercent: number;
  /** Unix milliseconds. */
  readonly resetsAt?: number | undefined;
  readonly windowMinutes?: number | undefined;
}

/** One upstream credential and how to use it. */
export interface Account {
  readonly id: string;
  readonly kind: string;
  readonly route: Route;
  /** Lower goes first. */
  readonly priority: number;
  /** `auto` follows the client, `websocket` and `sse` are built in, and any other name is a plug-in's transport. */
  readonly transport: string;
  /** `Infinity` for no limit. */
  readonly maxConcurrent: number;
  readonly disabled: boolean;
  /** The only models it serves, by the names that clients use. */
  readonly models?: readonly string[] | undefined;
  /** Whether the upstream can store responses. Where it can, an omitted `store` means true. */
  readonly stores: boolean;
  /** Top-level request fields that `prepare` removes. */
  readonly dropFields?: readonly string[] | undefined;
  /** Where it lists its models for a caller other than Codex. Default: `/models`. */
  readonly modelsPath?: string | undefined;
  /** Whether large HTTP request bodies go up as zstd. */
  readonly zstd: boolean;
  /** Rejects with a `TurnFailure` when there are none to be had. */
  credentials(): Promise<Credentials>;
  /** Called after a 401 with the fingerprint that was refused. Resolves to whether there are other credentials now. */
  renew(fingerprint: string): Promise<boolean>;
  /** Applies the upstream's model names and body rules, last of all. */
  prepare(request: TurnRequest, call: Call): TurnRequest;
  /** Asks the upstream for the quota, where it has an endpoint for that. */
  pollQuota?(signal: AbortSignal): Promise<readonly QuotaWindow[]>;
}
