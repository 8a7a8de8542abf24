/** How a request ended for its client. */
export interface ClientReply {
  /** None on a WebSocket. A stream that fails after it has begun has 200. */
  readonly httpStatus: number | undefined;
  /** `status` is that of a WebSocket's error frame. */
  readonly error?: { readonly status?: number | undefined; readonly code: string | undefined };
}

/** The client's side of a turn, which only its endpoint sees. It holds no content. */
export interface Delivery {
  /** From the request's first byte to its last. */
  uploadMs: number;
  /** From then until the turn began, as when a socket's previous turn was still running. */
  queuedMs: number;
  /** What kept it from asking for an account: a saturated process, or its client's other turns. Times are `TurnRecord.now`. */
  waits?: readonly { readonly cause: "overload" | "limits"; readonly endedAt?: number }[];
  /** Set after observers have heard of the turn's end, since they hear of it before the client does. */
  reply: ClientReply | undefined;
}
