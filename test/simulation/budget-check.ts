import { generates, type TurnFailure } from "@turnpike/core";
import { type SimTurn, USAGE, type World } from "./world.js";

/**
 * A turn is refused exactly when its client's rows have reached the budget, and its own row has the right tokens.
 * The budgets are smaller than one reservation, so a client's turns run one at a time, and only the last may overshoot.
 */
export class BudgetCheck {
  readonly #world: World;
  readonly #turn: SimTurn;
  readonly #wasOverBudgetAtStart: boolean;

  /** Make it just before the turn starts. */
  constructor(world: World, turn: SimTurn) {
    this.#world = world;
    this.#turn = turn;
    this.#wasOverBudgetAtStart = this.#isOverBudget();
  }

  judge(failure: TurnFailure | undefined): void {
    const turn = this.#turn;
    const code = failure?.blame === "client" && failure.phase === "admission" ? failure.code : undefined;
    const wasRefused = code === "usage_limit_reached";
    if (wasRefused && !this.#isOverBudget()) this.#world.broke(3, turn, "it was refused within its budget");
    if ((this.#wasOverBudgetAtStart && !wasRefused) || (this.#isOverBudget() && turn.sends.length > 0))
      this.#world.broke(5, turn, "it ran past its budget");
    if (code === "rate_limit_exceeded" && this.#othersOfClient().every(({ outcome }) => outcome))
      this.#world.broke(3, turn, "it was kept waiting by a reservation that no running turn held");
    const tokens = turn.rows[0]?.tokens.total ?? 0;
    if (!this.#mayCost(tokens)) this.#world.broke(5, turn, `it was ${turn.outcome}, and charged ${tokens} tokens`);
  }

  #othersOfClient(): SimTurn[] {
    const turn = this.#turn;
    return [...this.#world.turns.values()].filter(
      (other) => other !== turn && other.session.client === turn.session.client,
    );
  }

  #isOverBudget(): boolean {
    const rows = this.#othersOfClient().flatMap(({ rows }) => rows);
    const spent = rows.reduce((sum, { tokens }) => sum + tokens.total, 0);
    return generates(this.#turn.call) && spent >= (this.#world.schedule.budget ?? Number.POSITIVE_INFINITY);
  }

  #mayCost(tokens: number): boolean {
    const { call, sends, outcome, hasOutput } = this.#turn;
    if (!generates(call) || sends.length === 0) return tokens === 0;
    // The loser of a race adds an estimate, if it got as far as its upload.
    const hadLoser = sends.some(({ hedge }) => hedge);
    if (sends.some(({ isAnswered }) => isAnswered) && (outcome === "completed" || outcome === "incomplete"))
      return hadLoser ? tokens >= USAGE.total_tokens : tokens === USAGE.total_tokens;
    // Without the upstream's figure there is an estimate, which output makes more than nothing.
    return tokens > 0 || !hasOutput;
  }
}
