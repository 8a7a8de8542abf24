import { randomUUID } from "node:crypto";
import { NEVER, type Observable } from "rxjs";
import type { Account } from "../ports/account.js";
import type { Client } from "../ports/client.js";
import { RESPONSES } from "../ports/dialect.js";
import type { OwnerStore } from "../ports/stores.js";
import type { HeaderMap } from "../responses/headers.js";
import type { Billing } from "./billing.js";
import { type Call, CREATE } from "./call.js";
import type { Continuation } from "./continuation.js";
import type { Failover } from "./failover.js";
import { Flow } from "./flow.js";
import type { Placement } from "./placement.js";
import type { Steering } from "./steering.js";
import type { TurnEvent } from "./turn-event.js";
import { TurnRecord } from "./turn-record.js";
import type { TurnRequest } from "./turn-request.js";

/** Subscribing sends the turn. Unsubscribing cancels it and frees all that it holds. */
export type Handler<T = Turn> = (turn: T) => Observable<TurnEvent>;

/** Wraps a handler. `In` is the turn that it takes, and `Out` the turn that it hands on. */
export type Policy<In = Turn, Out = In> = (next: Handler<Out>) => Handler<In>;

/** A policy that works before or after an account is chosen, and takes its type from the handler that it wraps. */
export interface AnyTurnPolicy<InChain = Turn> {
  <T extends Turn>(next: Handler<T>): Handler<T>;
  /** `compose` infers from the last signature, which must not be generic. */
  (next: Handler<InChain>): Handler<InChain>;
}

/** One `response.create` or one HTTP call. It is immutable: a policy hands on a copy, `{ ...turn, request }`. */
export interface Turn {
  /** The request id that the client is told, and that logs and usage rows carry. */
  readonly id: string;
  readonly call: Call;
  /** The body. A call without one has `{}`. */
  readonly request: TurnRequest;
  readonly client: Client;
  /** How the client is connected. */
  readonly via: "websocket" | "http";
  /** The API that the client speaks. Its request has been translated to Responses already. Default: `responses`. */
  readonly dialect: string;
  /** The client's WebSocket, by the `x-request-id` of its handshake. It is the session when the client names none. */
  readonly connectionId: string | undefined;
  /** The client's headers that may cross the gateway. */
  readonly headers: HeaderMap;
  /** The session, where the client, its socket or the parent response gives one. Read it with `sessionOf`. */
  readonly session: string | undefined;
  /** Set by `withFixedSession`. */
  readonly sessionKey: (() => string) | undefined;
  /** The client's `stream_id`. It never goes upstream. */
  readonly lane: string | undefined;
  /**
   * The client's later frames for this response, such as interrupt and steer.
   * Each subscriber gets them all, but for those whose input has been used or handed back.
   */
  readonly controls: Observable<TurnRequest>;
  readonly flow: Flow;
  /** Shared by every copy of the turn. */
  readonly record: TurnRecord;
  /** Set by `placeTurn`. */
  readonly placement: Placement | undefined;
  /** Set by `recoverFirstFrame`. */
  readonly failover: Failover | undefined;
  /** Another model stands ready, so the turn waits for no rate limit and has no second round. */
  readonly hasFallback: boolean;
  /** Set by `expandHistory`, and for a call about a stored response. */
  readonly continuation: Continuation | undefined;
  /** Set by `ownStoredResponses`. Without it, the chain falls back on owners that are kept in memory. */
  readonly owners: OwnerStore | undefined;
  /** Set on a steered successor, which sends nothing and reads on from this socket. */
  readonly adopts: Steering | undefined;
  /** Set by `selectAccount` on a turn that runs a model, and by `ownStoredResponses` for a background response. */
  readonly billing: Billing | undefined;
  /** The id of the turn that `forkTurn` made this one from. */
  readonly forkOf: string | undefined;
  /** Whether it is a fork that has yet to go through `forkPolicies`. */
  readonly isNewFork: boolean;
  /** Collected by `coverForks`, outermost first. */
  readonly forkPolicies: readonly Policy[];
  /** The client's fields that a translation or a repair has taken out, for each attempt's record. */
  readonly removedFields?: readonly string[] | undefined;
}

/** A turn that has its account. */
export interface RoutedTurn extends Turn {
  readonly account: Account;
  /** Whether the turn would go on at once to a healthy, untried account if this attempt were abandoned now. */
  readonly canMove?: (() => boolean) | undefined;
  /** Whether a new socket offers permessage-deflate. */
  readonly offersDeflate?: boolean | undefined;
  /** A message of this size or more is known not to fit on a socket of this route. */
  readonly refusedBytes?: number | undefined;
  /** A last change to the request, made once it is known whether it goes whole or as a delta. */
  readonly beforeSend?: ((request: TurnRequest) => TurnRequest) | undefined;
}

export type TurnOptions = Pick<Turn, "request" | "client"> &
  Partial<
    Pick<
      Turn,
      | "id"
      | "call"
      | "via"
      | "dialect"
      | "connectionId"
      | "headers"
      | "lane"
      | "controls"
      | "flow"
      | "adopts"
      | "billing"
      | "removedFields"
    >
  >;

export function newRequestId(): string {
  return `req_${randomUUID()}`;
}

export function createTurn(options: TurnOptions): Turn {
  const { request, client, connectionId, lane, adopts, headers = {} } = options;
  const record = new TurnRecord();
  if (adopts) record.commit();
  // Every later field has its place from the start: a spread that adds one makes V8 build a new shape each time.
  const turn: Turn & Record<Exclude<keyof RoutedTurn, keyof Turn>, undefined> = {
    id: options.id ?? newRequestId(),
    call: options.call ?? CREATE,
    request,
    client,
    via: options.via ?? "http",
    dialect: options.dialect ?? RESPONSES,
    connectionId,
    headers,
    session: headers["session-id"] || request.get<string>("prompt_cache_key") || connectionId,
    sessionKey: undefined,
    lane,
    controls: options.controls ?? NEVER,
    flow: options.flow ?? new Flow(),
    record,
    placement: undefined,
    failover: undefined,
    hasFallback: false,
    continuation: undefined,
    owners: undefined,
    adopts,
    billing: options.billing,
    forkOf: undefined,
    isNewFork: false,
    forkPolicies: [],
    account: undefined,
    canMove: undefined,
    offersDeflate: undefined,
    refusedBytes: undefined,
    beforeSend: undefined,
    removedFields: options.removedFields,
  };
  return turn;
}

/**
 * A copy of the turn that only these accounts may serve, and of them only those that its client may use.
 * If that leaves none, the turn is refused. Use it before an account is chosen.
 *
 * @example const inEurope: Policy = (next) => (turn) => next(narrowAccounts(turn, ["paris", "dublin"]));
 */
export function narrowAccounts(turn: Turn, accountIds: readonly string[]): Turn {
  const { client } = turn;
  const accounts = accountIds.filter((id) => client.accounts?.includes(id) ?? true);
  return { ...turn, client: { ...client, accounts } };
}
