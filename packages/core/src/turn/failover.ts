import type { TurnFailure } from "../failure/turn-failure.js";

/**
 * How far one turn's recovery has come. `recoverFirstFrame` makes it, and `selectAccount` chooses by it.
 * A round is one pass through the accounts.
 */
export interface Failover {
  readonly failures: TurnFailure[];
  /** Shared by all turns. Each round after the first takes a retry from it. */
  readonly budget: { withdraw(): boolean };
  /** The index in `failures` at which this round began. */
  roundStart: number;
  backoffs: number;
  backedOffMs: number;
  /** Set while the turn is on another upstream than that of its first choice: the id of that first choice. */
  movedFrom: string | undefined;
  /** Set when `selectAccount` stops trying. The failure that it raises is final, and is not recovered from. */
  hasGivenUp: boolean;
}
