export { addPiece } from "./bytes/add-piece.js";
export { inPieces, PIECE_BYTES } from "./bytes/in-pieces.js";
export { arrayOf, contentOf, elementsIn, elementsOf } from "./bytes/json-list.js";
export { innerObject, JsonObject, joinBytes } from "./bytes/json-object.js";
export { type JsonKind, JsonTree } from "./bytes/json-tree.js";
export { scanRequest } from "./bytes/scan-request.js";
export { ChurnMap } from "./churn-map.js";
export { eventLoopSleptMs, hurryEventLoop, sleepOutPeriod } from "./event-loop.js";
export { classifyEvent, classifyHandshake, classifyNetworkError, classifyResponse } from "./failure/classify.js";
export { type RenderedFailure, renderFailure } from "./failure/render.js";
export {
  asFailure,
  type Blame,
  isRefusal,
  type Phase,
  parentNotFound,
  type Reason,
  refusal,
  TurnFailure,
} from "./failure/turn-failure.js";
export { parseDurationMs } from "./failure/upstream-signal.js";
export { FairQueue } from "./fair-queue.js";
export { fitsPattern } from "./fits-pattern.js";
export type { Account, Credentials, QuotaWindow, Route } from "./ports/account.js";
export type { AccountCooldown, AccountState, AccountStatus, PoolControl } from "./ports/account-status.js";
export type { Budget, Client } from "./ports/client.js";
export type * from "./ports/client-usage.js";
export {
  type Dialect,
  type DialectRequest,
  RESPONSES,
  type ReplyOutput,
  type ReplyWriter,
  type Translation,
} from "./ports/dialect.js";
export { hashKey } from "./ports/hash-key.js";
export {
  type FoundRecords,
  type HistoryRecord,
  type HistoryStore,
  MIN_HISTORY_KEY_LENGTH,
  type NewItems,
  type ResponseLocation,
} from "./ports/history-store.js";
export { type KeyControl, KeyError, type KeyQuery, type ListedKey } from "./ports/keys.js";
export type { Logger } from "./ports/logger.js";
export { memoryMap } from "./ports/memory-map.js";
export * from "./ports/prices.js";
export type { Readiness } from "./ports/readiness.js";
export type * from "./ports/stores.js";
export { type EventKind, isHeartbeat } from "./responses/event-type.js";
export {
  allowedFromClient,
  allowedToClient,
  type HeaderMap,
  isCodexClient,
  TURN_STATE,
  toHeaderMap,
} from "./responses/headers.js";
export { PendingInputs } from "./responses/pending-inputs.js";
export { readUpstreamEvent } from "./responses/read-upstream-event.js";
export { type UpstreamBody, upstreamBody } from "./responses/upstream-body.js";
export { upstreamHeaders } from "./responses/upstream-headers.js";
export {
  DEFAULT_LIMITS,
  DEFAULT_POOL,
  DEFAULT_TIMEOUTS,
  type Limits,
  limitsWithin,
  type Timeouts,
} from "./settings.js";
export { settleWithin } from "./settle-within.js";
export { TimeSlice } from "./time-slice.js";
export type { Billing } from "./turn/billing.js";
export { type Call, type CallKind, CREATE, generates, hasConversation, hasInput, ROUTES } from "./turn/call.js";
export { partsOf, withParts } from "./turn/chain-parts.js";
export { compose, forAnyTurn, fromOperator } from "./turn/compose.js";
export type { Continuation, Peer } from "./turn/continuation.js";
export type { ClientReply, Delivery } from "./turn/delivery.js";
export type { Failover } from "./turn/failover.js";
export { Flow } from "./turn/flow.js";
export { coverForks, forkTurn } from "./turn/fork-turn.js";
export { guardResend } from "./turn/guard-resend.js";
export { type Placement, placeTurn } from "./turn/placement.js";
export { type RelayHooks, relay } from "./turn/relay.js";
export { sessionOf, socketKeyOf, withFixedSession } from "./turn/session.js";
export { injectFailed, type Steering, steerFailed } from "./turn/steering.js";
export {
  type AnyTurnPolicy,
  createTurn,
  type Handler,
  narrowAccounts,
  newRequestId,
  type Policy,
  type RoutedTurn,
  type Turn,
  type TurnOptions,
} from "./turn/turn.js";
export { type EventJson, HEADERS, type Origin, REPLY, TurnEvent, UPLOADED } from "./turn/turn-event.js";
export type { Attempt, TurnRecord } from "./turn/turn-record.js";
export { type Item, TurnRequest } from "./turn/turn-request.js";
export {
  type AttemptSummary,
  type Charge,
  type FailureSummary,
  isUnpriced,
  type RefusalSummary,
  summarizeAttempt,
  summarizeFailure,
  summarizeModel,
  type Tokens,
  type TurnObserver,
  type TurnSummary,
} from "./turn/turn-summary.js";
export { addTo, NO_SUMS, SUM_NAMES, type Sums } from "./usage-sums.js";
