export { chargeBudgets, type Team } from "./admission/budgets.js";
export { checkKey } from "./admission/check-key.js";
export { type ClientUsageOptions, clientUsage } from "./admission/client-usage.js";
export { deadline } from "./admission/deadline.js";
export { requirePrice } from "./admission/require-price.js";
export { Reservations } from "./admission/reservations.js";
export { type AttemptOptions, attempt } from "./attempt/attempt.js";
export { emulateControls } from "./attempt/emulate-controls.js";
export { excuseMissingEndpoint } from "./attempt/excuse-missing-endpoint.js";
export { excuseSuspension } from "./attempt/excuse-suspension.js";
export {
  admit,
  completedGate,
  failOnSilence,
  noReplayAfterOutput,
  observe,
  ownStoredResponses,
  recoverFirstFrame,
  repair,
  selectAccount,
} from "./chain/placed-operators.js";
export {
  type GuardOptions,
  guardToolCalls,
  type ToolCall,
  type ToolCallCheck,
  type Verdict,
} from "./guard-tool-calls/guard-tool-calls.js";
export { type HedgeOptions, hedge } from "./hedge/hedge.js";
export { adoptLocalAnswers } from "./history/adopt-local-answers.js";
export { deleteUnstoredResponses } from "./history/delete-unstored-responses.js";
export { ensureOwnership } from "./history/ensure-ownership.js";
export { expandHistory } from "./history/expand-history.js";
export { DELETED_RESPONSES_MAP, History } from "./history/history.js";
export { fallBackToModel } from "./models/fall-back-to-model.js";
export type { ModelRule } from "./models/model-rule.js";
export { namedPolicy } from "./named-policy.js";
export { DATA_LOCATIONS_MAP } from "./needs/data-locations.js";
export { listModels } from "./needs/list-models.js";
export { type NeedsOptions, routeByNeeds } from "./needs/route-by-needs.js";
export { mapOutputText, type OutputTextOptions } from "./output-text/map-output-text.js";
export { type RedactOptions, redactOutput } from "./output-text/redact-output.js";
export { AccountPool } from "./pool/account-pool.js";
export { pollQuota } from "./pool/poll-quota.js";
export { readQuota } from "./pool/read-quota.js";
export { scopeTurnState, TURN_STATE_MAP } from "./pool/scope-turn-state.js";
export { byPriorityQuotaAndLoad, type Candidate, type SelectionStrategy } from "./pool/selection-strategy.js";
export { RetryBudget } from "./recovery/retry-budget.js";
export { estimateTokenCount } from "./translated/estimate-token-count.js";
export { OutputIndex } from "./translated/output-index.js";
export { restoreOutput } from "./translated/restore-output.js";
export { answerPrewarmLocally } from "./transport/answer-prewarm-locally.js";
export { fallBackToSse } from "./transport/fall-back-to-sse.js";
export { negotiateDeflate } from "./transport/negotiate-deflate.js";
export { replaceStaleSocket } from "./transport/replace-stale-socket.js";
export { RouteMemory } from "./transport/route-memory.js";
