export type { Account, Credentials, QuotaWindow, Route } from "./account.js";
export type { AccountState, AccountStatus, PoolControl } from "./account-status.js";
export { addPiece } from "./add-piece.js";
export { type Call, CREATE, CREATE_IN_BACKGROUND, generates, hasInput } from "./call.js";
export type { Budget, Client, Price } from "./client.js";
export { compose, fromOperator } from "./compose.js";
export type { Continuation, Peer } from "./continuation.js";
export type { EventKind } from "./event-type.js";
export { classifyEvent, classifyHandshake, classifyNetworkError, classifyResponse } from "./failure/classify.js";
export { type RenderedFailure, renderFailure } from "./failure/render.js";
export {
  asFailure,
  type Blame,
  type Phase,
  parentNotFound,
  type Reason,
  refusal,
  TurnFailure,
} from "./failure/turn-failure.js";
export { parseDurationMs } from "./failure/upstream-signal.js";
export { Flow } from "./flow.js";
export { guardResend } from "./guard-resend.js";
export { hashKey } from "./hash-key.js";
export {
  allowedFromClient,
  allowedToClient,
  type HeaderMap,
  isCodexClient,
  TURN_STATE,
  toHeaderMap,
} from "./headers.js";
export { InputLedger } from "./input-ledger.js";
export { arrayOf, contentOf, elementsIn, elementsOf } from "./json/json-list.js";
export { JsonObject, joinBytes } from "./json/json-object.js";
export type { Logger } from "./logger.js";
export { relay } from "./relay.js";
export { Roster } from "./roster.js";
export { sessionOf } from "./session.js";
export { DEFAULT_LIMITS, DEFAULT_POOL, DEFAULT_TIMEOUTS, type Limits, type Timeouts } from "./settings.js";
export { settleWithin } from "./settle-within.js";
export { injectFailed, type Steering, steerFailed } from "./steering.js";
export { memoryMap } from "./stores/memory-map.js";
export type * from "./stores/stores.js";
export {
  createTurn,
  type Handler,
  narrowAccounts,
  newRequestId,
  type Policy,
  type RoutedTurn,
  type Turn,
  type TurnOptions,
} from "./turn.js";
export { type EventJson, HEADERS, REPLY, TurnEvent, UPLOADED } from "./turn-event.js";
export type { Attempt, TurnRecord } from "./turn-record.js";
export { type Item, TurnRequest } from "./turn-request.js";
export {
  type AttemptSummary,
  type FailureSummary,
  summarizeAttempt,
  summarizeFailure,
  type Tokens,
  type TurnObserver,
  type TurnSummary,
} from "./turn-summary.js";
export { inPieces, PIECE_BYTES } from "./upstream/in-pieces.js";
export { type UpstreamBody, upstreamBody } from "./upstream/upstream-body.js";
export { upstreamHeaders } from "./upstream/upstream-headers.js";
