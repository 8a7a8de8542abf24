import { generates, type TurnFailure } from "@turnpike/core";
import { type SimTurn, USAGE, type World } from "./world.js";

/** A turn is refused exactly when its client's rows have reached the budget, and its own row has the right tokens. */
export class BudgetCheck {
  readonly #world: World;
  readonly #turn: SimTurn;
  readonly #isOverBudget: boolean;

  /** Make it just before the turn starts. */
  constructor(world: World, turn: SimTurn) {
    this.#world = world;
    this.#turn = turn;
    const rows = [...world.turns.values()].flatMap(({ session, rows }) =>
      session.client === turn.session.client ? rows : [],
    );
    const spent = rows.reduce((sum, { tokens }) => sum + tokens.total, 0);
    this.#isOverBudget = generates(turn.call) && spent >= (world.schedule.budget ?? Number.POSITIVE_INFINITY);
  }

  judge(failure: TurnFailure | undefined): void {
    const turn = this.#turn;
    const wasRefused = failure?.blame === "client" && failure.code === "usage_limit_reached";
    if (wasRefused && !this.#isOverBudget) this.#world.broke(3, turn, "it was refused within its budget");
    if (this.#isOverBudget && (!wasRefused || turn.sends.length > 0))
      this.#world.broke(5, turn, "it ran past its budget");
    const tokens = turn.rows[0]?.tokens.total ?? 0;
    if (!this.#mayCost(tokens)) this.#world.broke(5, turn, `it was ${turn.outcome}, and charged ${tokens} tokens`);
  }

  #mayCost(tokens: number): boolean {
    const { call, sends, outcome, hasOutput } = this.#turn;
    if (!generates(call) || sends.length === 0) return tokens === 0;
    if (sends.at(-1)?.isAnswered && (outcome === "completed" || outcome === "incomplete"))
      return tokens === USAGE.total_tokens;
    // Without the upstream's figure there is an estimate, which output makes more than nothing.
    return tokens > 0 || !hasOutput;
  }
}
