import type { Blame, Reason } from "./turn-failure.js";

export interface Verdict {
  readonly reason: Reason;
  readonly blame: Blame;
}

export interface Rule extends Verdict {
  /** Matched against `error.code` and `error.type`. */
  readonly codes?: readonly string[];
  /** Matched against the message. A rule that blames an account matches from its start: the rest may quote the client. */
  readonly says?: readonly RegExp[];
  /** Used only if no rule knows the code or the message. */
  readonly statuses?: readonly number[];
}

/** What each upstream signal means, on both transports. The first rule that knows the code or the message wins. */
export const FAILURE_TABLE: readonly Rule[] = [
  {
    reason: "refused",
    blame: "client",
    codes: [
      "context_length_exceeded",
      "invalid_prompt",
      "cyber_policy",
      "bio_policy",
      "misalignment_policy_violation",
      "content_filter",
      "websocket_stream_limit_reached",
      "external_connector_error",
      "exceed_context_size_error",
    ],
    // llama.cpp answers 500 when the model's template refuses the messages.
    says: [/^Error: Jinja Exception: /m],
  },

  // This account cannot serve this request, and is fine for others. These come with the codes of wider troubles.
  {
    reason: "exceeds_limit",
    blame: "account",
    says: [
      /^request too large for /i,
      // Azure's way to say so: a wait of a whole day, on a limit that is by the minute.
      /^(requests to|your requests to) .{0,200}token rate limit.{0,120}retry after 86400 seconds/i,
    ],
  },
  {
    reason: "no_capacity",
    blame: "account",
    codes: ["no_capacity", "NoCapacity", "resource_unavailable", "flex_unavailable"],
    says: [
      /^the system is currently experiencing high demand and cannot process your request/i,
      /^(resource unavailable|flex\b.{0,60}(capacity|unavailable|sufficient resources))/i,
      /^(model requires more (system )?memory|failed to load model|context size has been exceeded)/i,
    ],
  },
  {
    reason: "missing_scope",
    blame: "account",
    codes: ["missing_scope", "insufficient_permissions"],
    says: [/^(you have insufficient permissions for this operation|missing scopes?:)/i],
  },
  {
    reason: "model_unsupported",
    blame: "account",
    codes: [
      "model_not_found",
      "model_not_supported",
      "DeploymentNotFound",
      "unknown_model",
      "unavailable_model",
      "OperationNotSupported",
      "key_model_access_denied",
      "team_model_access_denied",
    ],
    says: [
      /^(the )?(requested )?(\S+ )?model( \S+)? (is |was )?(not (found|supported when|available)|unsupported|does not exist)/i,
      /^(unknown|unsupported|no such) model\b|^(\S+ )?invalid model (name|identifier)|^no models? (is |are )?loaded/i,
      /^the api deployment for this resource does not exist|^project \S+ does not have access to model/i,
      /^you (are not authorized to access|do not have access to) (this|the) model/i,
    ],
  },

  // The same account may take the request with one change.
  {
    reason: "lost_parent",
    blame: "client",
    codes: ["previous_response_not_found"],
    says: [
      /invalid.{0,20}previous_response_id|previous_response_id.{0,40}invalid/i,
      /previous response.{0,160}not found|no tool call found/i,
    ],
  },
  {
    reason: "rejected_reasoning",
    blame: "client",
    codes: ["invalid_encrypted_content"],
    says: [
      /encrypted .{0,40}content.{0,200}could not be (verified|decrypted)|could not decrypt/i,
      /item with id 'rs_\w+' not found|created under a different Azure/i,
      /without its required (.reasoning.|following) item|expected an ID that begins with/i,
    ],
  },
  {
    reason: "unknown_reference",
    blame: "client",
    says: [
      /^(item|conversation|files?|vector store|container|prompt)\b.{0,200}\b(not found|does not exist)/i,
      /^unknown input item type/i,
    ],
  },
  {
    reason: "rejected_field",
    blame: "client",
    codes: ["unknown_parameter", "unsupported_parameter"],
    says: [/^(unknown|unsupported) parameter|^unrecognized request argument/i],
  },
  { reason: "socket_aged", blame: "socket", codes: ["websocket_connection_limit_reached"] },

  // The account itself.
  {
    reason: "deactivated",
    blame: "account",
    codes: ["account_deactivated", "account_suspended", "deactivated_workspace"],
    says: [/^your (openai )?account (has been|was) deactivated/i],
  },
  { reason: "spent", blame: "account", codes: ["usage_limit_reached"] },
  {
    reason: "no_credit",
    blame: "account",
    codes: [
      "usage_not_included",
      "insufficient_quota",
      "credit_balance_exhausted",
      "billing_hard_limit_reached",
      "billing_not_active",
      "budget_exceeded",
      "organization_spend_limit_exceeded",
      "organization_usage_limit_exceeded",
      "project_spend_limit_exceeded",
      "project_usage_limit_exceeded",
    ],
    says: [/^(billing hard limit has been reached|you exceeded your current quota)/i],
    statuses: [402],
  },
  {
    reason: "rate_limited",
    blame: "account",
    codes: ["rate_limit_exceeded", "slow_down", "too_many_requests"],
    says: [/^(rate limit (is exceeded|exceeded|reached)|too many requests)/i],
    statuses: [429],
  },
  {
    reason: "unauthorized",
    blame: "account",
    codes: ["invalid_api_key", "token_expired", "token_revoked", "token_invalidated"],
    statuses: [401],
  },
  { reason: "forbidden", blame: "account", statuses: [403] },

  // The service, or the way to it. "Not found" comes last, since any code says more than that.
  {
    reason: "no_endpoint",
    blame: "account",
    says: [
      /^((404 )?(page |file |resource )?not found|method not allowed|not implemented)\.?$/i,
      /^(invalid url \(|unexpected endpoint or method|(azure openai )?responses api is not enabled)/i,
    ],
  },
  {
    reason: "overloaded",
    blame: "upstream",
    codes: ["server_is_overloaded"],
    says: [/^(selected model is at capacity|our servers are currently overloaded|server busy|loading model)/i],
  },
  {
    reason: "server_error",
    blame: "upstream",
    // A proxy reports its own broken stream with the type of a bad request.
    says: [/^(stream error: )?stream (disconnected|closed) before/i],
    statuses: [408, 499],
  },
  { reason: "unreachable", blame: "route", statuses: [407] },
];
