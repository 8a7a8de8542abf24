import type { Tokens } from "./turn-summary.js";

/** How an attempt's tokens are counted. It goes down the chain with the turn, and each attempt keeps the one it had. */
export interface Billing {
  /** The model whose price applies: the name that went to account selection. */
  readonly model: string;
  /**
   * For a background response, which many turns may show: takes all the tokens that this turn knows it to have,
   * and gives those that no other turn has counted.
   */
  readonly claim?: (tokens: Tokens, isEstimate: boolean) => Promise<Tokens>;
}
