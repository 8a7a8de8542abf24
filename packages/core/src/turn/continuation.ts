import type { TurnRequest } from "./turn-request.js";

/** What the other end of a connection already knows. */
export interface Peer {
  readonly accountId: string;
  /** The response that this socket last completed. */
  readonly lastResponseId: string | undefined;
}

/** Ties a turn to the responses before it. */
export interface Continuation {
  /** The account that made the parent. It is tried first, in place of the session's account. */
  readonly accountId: string | undefined;
  /** Whether the turn needs something that only that account has. */
  isPinned(): boolean;
  /**
   * Makes the request for one connection: a delta where the peer is sure to have the rest, else everything.
   * @throws TurnFailure when the peer lacks the parent and the history is not complete.
   */
  requestFor(request: TurnRequest, peer: Peer): TurnRequest;
  /**
   * A continuation that always sends everything, unless the history is not complete. If the history is in the store
   * alone, its `requestFor` throws, and `expandHistory` loads the history and sends the turn again.
   */
  inFull(): Continuation | undefined;
}
