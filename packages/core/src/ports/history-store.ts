export const MIN_HISTORY_KEY_LENGTH = 32;

/** Which upstream can continue a response from its id alone. */
export interface ResponseLocation {
  readonly accountId: string | undefined;
  /** Whether that account stores it. It is `presumed` when the request asked for that and the response did not say. */
  readonly storage: "confirmed" | "presumed" | "none";
  /** Whether it was made on a WebSocket, which knows it for as long as it is that socket's last. */
  readonly onSocket: boolean;
  readonly sessionKey: string | undefined;
  readonly socketKey: string | undefined;
}

/** The items that one response adds to its parent's context. Each buffer is a JSON list without its brackets. */
export interface NewItems {
  readonly input: Buffer;
  readonly output: Buffer;
  /** Steering input that the upstream puts before that of the next follow-up. */
  readonly queued: Buffer;
}

/** One response, as it is saved. */
export interface HistoryRecord extends NewItems {
  /** The gateway's own name for it, since some upstreams use a response id more than once. */
  readonly id: string;
  readonly parentId: string | undefined;
  readonly responseId: string;
  /** The output items that an `item_reference` may name. */
  readonly itemIds: readonly string[];
  /** The size of its whole context, its ancestors' items included. */
  readonly contextBytes: number;
  readonly location: ResponseLocation;
}

/** Records that have been found but not yet read, so that the caller can first make room for them. */
export interface FoundRecords {
  readonly entries: readonly { readonly id: string; readonly bytes: number }[];
  /** Reads the entries from this index on. Gives `undefined` unless every one of them is intact. */
  read(from?: number): Promise<HistoryRecord[] | undefined>;
}

/**
 * Keeps conversations beyond the process's memory. A client finds only its own records, and an id that several of
 * them share finds none. No call rejects: a store that is failing reports that, and finds nothing.
 */
export interface HistoryStore {
  /**
   * Saves a record, and resolves once another process would find it, or after a short wait at most.
   * If the store lacks its parent, it also saves what `ancestors` gives, oldest first.
   */
  save(clientId: string, record: HistoryRecord, ancestors: () => HistoryRecord[] | undefined): Promise<void>;
  /** A response's record and its ancestors', oldest first. Nothing, if one of them is missing. */
  findChain(clientId: string, responseId: string): Promise<FoundRecords | undefined>;
  /** The records whose output has any of these items. */
  findItems(clientId: string, itemIds: readonly string[]): Promise<FoundRecords | undefined>;
  /** Erases a response's items. If the store is failing, that is done when it is back. */
  delete(clientId: string, responseId: string): Promise<void>;
}
