import type { Policy, RoutedTurn } from "@turnpike/core";
import { defer } from "rxjs";
import { isBusy, isSound, mayBeTiedToAccount } from "./account-facts.js";
import type { SimAccount, SimTurn, World } from "./world.js";

/**
 * No waiting client is starved: while it waits for an account, no other client gets that account twice, and the
 * account has no free slot. It judges only turns that could go to the account with nothing against it.
 */
export class StarvationCheck {
  /** The turns that are in the pool's queue, by their place in it. */
  readonly waiting = new Map<object, SimTurn>();
  readonly #world: World;
  /** For each waiting client: who has been given which account, since one of its own turns last left the queue. */
  readonly #overtakers = new Map<string, Set<string>>();

  constructor(world: World) {
    this.#world = world;
  }

  readonly forEachAccount: Policy<RoutedTurn> = (next) => (routed) =>
    defer(() => {
      const account = this.#world.account(routed.account);
      const passedOver = [...this.waiting.values()].find(
        (turn) => turn.session.client !== routed.client.id && this.#couldTake(turn, account),
      );
      if (passedOver) this.#overtake(passedOver, `${routed.client.id} got ${account.id}`);
      return next(routed);
    });

  leave(place: object): void {
    const turn = this.waiting.get(place);
    this.waiting.delete(place);
    if (turn) this.#overtakers.delete(turn.session.client);
  }

  /** An account that leaves the pool and comes back has a new line, so who had it before does not count. */
  forget(account: SimAccount): void {
    for (const overtakers of this.#overtakers.values()) {
      for (const how of overtakers) if (how.endsWith(` got ${account.id}`)) overtakers.delete(how);
    }
  }

  /** Call it when all that an instant's step set off has run. */
  checkNoSlotIsIdle(): void {
    for (const turn of this.waiting.values()) {
      const idle = this.#world.accounts.find(
        (account) => !isBusy(this.#world, account) && this.#couldTake(turn, account),
      );
      if (idle) this.#world.broke(3, turn, `it was starved: it waited while ${idle.id} had a free slot`);
    }
  }

  #overtake(turn: SimTurn, how: string): void {
    const { client } = turn.session;
    const overtakers = this.#overtakers.get(client) ?? new Set();
    if (overtakers.has(how)) this.#world.broke(3, turn, `it was starved: ${how} twice while it waited`);
    this.#overtakers.set(client, overtakers.add(how));
    turn.wasOvertaken = true;
  }

  #couldTake(turn: SimTurn, account: SimAccount): boolean {
    const world = this.#world;
    return turn.sends.length === 0 && !mayBeTiedToAccount(world, turn) && isSound(world, account, turn);
  }
}
