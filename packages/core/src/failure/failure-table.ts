import type { Blame, Reason } from "./turn-failure.js";

export interface Verdict {
  readonly reason: Reason;
  readonly blame: Blame;
}

export interface Rule extends Verdict {
  /** Matched against `error.code` and `error.type`. */
  readonly codes?: readonly string[];
  /** Matched against the message. A rule that blames an account matches from its start: the rest may quote the client. */
  readonly says?: readonly Pick<RegExp, "test">[];
  /** Used only if no rule knows the code or the message. */
  readonly statuses?: readonly number[];
}

/** Worded as a passing rate limit, but the figures show that the request would not fit an unused one. */
function asksForMoreThanTheLimit(message: string): boolean {
  const [, limit, requested] =
    /^rate limit reached .{0,300}Limit (\d+), Used \d+, Requested (\d+)/i.exec(message) ?? [];
  return Number(requested) > Number(limit);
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
      "content_policy_violation",
      "moderation_blocked",
      "websocket_stream_limit_reached",
      "external_connector_error",
      "exceed_context_size_error",
    ],
    says: [
      /^error retrieving tool list from MCP server/i,
      // llama.cpp answers 500 when the model's template refuses the messages.
      /^Error: Jinja Exception: /m,
      // Proxies and local servers often lose the code of a request that is too long, and answer 500.
      /^(this model's maximum context length is|(your input|the request) exceeds the (available )?context|prompt is too long)/i,
    ],
  },

  // This account cannot serve this request, and is fine for others. These come with the codes of wider troubles.
  {
    reason: "exceeds_limit",
    blame: "account",
    says: [
      /^request too large for |^this request requires more credits/i,
      { test: asksForMoreThanTheLimit },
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
      // The image tool has a limit of its own, which turns without that tool do not meet.
      /^rate limit reached for gpt-image/i,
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
      "ModelDeprecated",
      "key_model_access_denied",
      "team_model_access_denied",
    ],
    says: [
      /^(the )?(requested )?(\S+ )?model( \S+)? (is |was )?(not (found|supported when|available|exist)|unsupported|does not exist)/i,
      /^(unknown|unsupported|no such) model\b|^(\S+ )?invalid model (name|identifier)|^no models? (is |are )?loaded/i,
      /^the api deployment for this resource does not exist|^project \S+ does not have access to model/i,
      /^you (are not (authorized to access|allowed to sample from)|do not have access to) (this|the) model/i,
      /^\S+ is not a valid model|^no endpoints found for |^key not allowed to access model/i,
    ],
  },

  // The same account may take the request with one change.
  {
    reason: "lost_parent",
    blame: "client",
    codes: ["previous_response_not_found"],
    says: [
      /invalid.{0,20}previous_response_id|previous_response_id.{0,40}invalid/i,
      /(previous response|^response with id).{0,160}not found|no tool call found/i,
      /^previous response cannot be used|previous_response_id\W? is (not |un)supported/i,
      /^(unknown|unsupported) parameter: \W?previous_response_id/i,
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
      // Other servers make longer ids, and reasoning in plain text, which OpenAI takes only with no `content`.
      /invalid 'input\[\d+\]\.(id': string too long|content': array too long.{0,60}maximum length 0)/i,
    ],
  },
  {
    reason: "unknown_reference",
    blame: "client",
    says: [
      /^(item|conversation|files?|vector store|container|prompt)\b.{0,200}\b(not found|does not exist)/i,
      /^unknown input item type|^no such (file|vector store|container|conversation)/i,
    ],
  },
  {
    reason: "rejected_field",
    blame: "client",
    codes: ["unknown_parameter", "unsupported_parameter"],
    says: [/^(unknown|unsupported) parameter|^unrecognized request argument/i],
  },
  // Another account may take it as it is.
  {
    reason: "unsupported_feature",
    blame: "client",
    says: [
      /^unsupported (tool type|service_tier)|^your organization must be verified/i,
      /^\S+ (is not a multimodal model|does not support (tools|thinking))|^image input is not supported/i,
    ],
  },
  { reason: "socket_aged", blame: "socket", codes: ["websocket_connection_limit_reached"] },

  // The account itself.
  {
    reason: "deactivated",
    blame: "account",
    codes: ["account_deactivated", "account_suspended", "deactivated_workspace", "access_terminated"],
    says: [/^(your|this) (openai )?(account|organization) (has been|was) (deactivated|disabled|suspended)/i],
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
    says: [
      /^(billing hard limit has been reached|you exceeded your current quota)/i,
      /^(your credit balance is too low|insufficient (credits|balance)|budget has been exceeded)/i,
    ],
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
    says: [/^(incorrect api key provided|api key not valid)/i],
    statuses: [401],
  },
  {
    reason: "forbidden",
    blame: "account",
    codes: ["unsupported_country_region_territory", "AuthenticationTypeDisabled"],
    says: [/^forbidden\.?$|^(access denied due to|public access is disabled|country, region, or territory)/i],
  },
  // Any other 403 may be about the request's content or tools as well as about the account.
  { reason: "unsupported_feature", blame: "client", statuses: [403] },

  // The service, or the way to it. "Not found" comes last, since any code says more than that.
  {
    reason: "no_endpoint",
    blame: "account",
    says: [
      /^((404 )?(page |file |resource )?not found|method not allowed|not implemented)\.?$/i,
      /^(invalid url \(|unexpected endpoint or method|(azure openai )?responses api is not enabled|api version not supported)/i,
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
