import { hash } from "node:crypto";
import { type SharedMap, sessionOf, type Turn } from "@turnpike/core";
import { othersMayAccept } from "../recovery/failure-costs.js";

const REMEMBER_MS = 24 * 3_600_000;
export const DATA_LOCATIONS_MAP = { maxEntries: 100_000 } as const;

/** Which account has a file, conversation or vector store, or can read a session's encrypted items. */
export class DataLocations {
  readonly #accountIds: SharedMap<string>;

  constructor(accountIds: SharedMap<string>) {
    this.#accountIds = accountIds;
  }

  /** The account that has one of `ids`, or else the session's data. */
  find(turn: Turn, ids: readonly string[]): string | undefined {
    for (const id of ids) {
      const accountId = this.#accountIds.get(keyOf(turn, id));
      if (accountId !== undefined) return accountId;
    }
    return this.#accountIds.get(sessionOf(turn));
  }

  /** Learns from a turn that `accountId` has answered. */
  note(turn: Turn, ids: readonly string[], accountId: string): void {
    for (const id of ids) this.#set(keyOf(turn, id), accountId);
    // Encrypted items are often portable, so a session is tied to an account only once another has refused it,
    // and no id explains why.
    const wasRefusedElsewhere = turn.record.attempts.some(
      ({ accountId: tried, failure }) => tried !== accountId && failure !== undefined && othersMayAccept(failure),
    );
    const session = sessionOf(turn);
    if (wasRefusedElsewhere && ids.length === 0) this.#set(session, accountId);
    else if ((this.#accountIds.get(session) ?? accountId) !== accountId) this.#accountIds.delete(session);
  }

  /** A write goes to every replica, so one that changes nothing is spared. */
  #set(key: string, accountId: string): void {
    if (this.#accountIds.get(key) !== accountId) this.#accountIds.set(key, accountId, REMEMBER_MS);
  }
}

/** Scoped to the client, so that one client's turns cannot misdirect another's. */
function keyOf({ client }: Turn, id: string): string {
  return hash("sha1", JSON.stringify([client.id, id]), "base64url");
}
