import { BAD_REQUESTS, TOO_MUCH_FOR_ACCOUNT } from "./faults.js";
import { Gateway } from "./gateway.js";
import type { Schedule } from "./schedule.js";
import { Session } from "./session.js";
import { type SimTurn, World } from "./world.js";

/** Longer than the longest session: four turns that each run to their deadline. */
const LIMIT_MS = 100_000;

/** Plays one schedule against the default pipeline. @throws Error naming the first promise that it breaks. */
export async function simulate(schedule: Schedule): Promise<World> {
  const world = new World(schedule);
  const { clock } = world;
  const checked = new Set<SimTurn>();
  let gateway!: Gateway;
  const start = (): void => {
    gateway = new Gateway(world);
    for (const [index, plan] of schedule.sessions.entries()) new Session(world, gateway, plan, index);
    for (const operation of schedule.operations) clock.after(operation.atMs, () => gateway.operate(operation));
  };
  const settled = (): void => {
    for (const turn of world.turns.values()) {
      if (!turn.outcome || checked.has(turn)) continue;
      checked.add(turn);
      checkReleased(world, gateway, turn);
      checkBlame(world, gateway, turn);
      if (checked.size === world.turns.size) checkAtRest(world, gateway);
    }
    gateway.starvation.checkNoSlotIsIdle();
    if (world.violation) throw new Error(world.violation);
  };
  await clock.run(schedule.seed, LIMIT_MS, start, settled);

  for (const turn of world.turns.values()) {
    if (!turn.outcome) world.broke(1, turn, "it never ended");
    checkReleased(world, gateway, turn);
  }
  if (clock.pending("interval") > 0) world.broke(5, undefined, "a timer never stopped");
  settled();
  return world;
}

/** Promise 5, for a turn that has just ended. */
function checkReleased(world: World, { state }: Gateway, turn: SimTurn): void {
  const rows = turn.rows.map(({ outcome }) => outcome).join();
  if (rows !== turn.outcome) world.broke(5, turn, `it was ${turn.outcome}, and has the usage rows [${rows}]`);
  if (turn.sends.some(({ isOpen }) => isOpen)) world.broke(5, turn, "its upstream was not cancelled");
  if (turn.listeners > 0) world.broke(5, turn, "its flow or controls still have a listener");
  if (state.history.bytes > world.schedule.historyBytes) world.broke(5, turn, "history is over its bound");
  for (const status of state.pool.status()) {
    if (status.inFlight !== world.account(status).inFlight)
      world.broke(5, turn, `a slot on ${status.id} was not freed`);
  }
}

/** Promise 6: an account that has refused nothing but single requests has no cooldown. */
function checkBlame(world: World, { state }: Gateway, turn: SimTurn): void {
  const harmless = [undefined, ...BAD_REQUESTS, ...TOO_MUCH_FOR_ACCOUNT];
  for (const { id, cooldowns } of state.pool.status()) {
    const isBlameless = world.sends.every(({ account, fault }) => account.id !== id || harmless.includes(fault));
    if (isBlameless && cooldowns.length > 0) world.broke(6, turn, `a bad request cooled ${id}`);
  }
}

/** Promise 5, at a moment when no turn is running. */
function checkAtRest(world: World, { starvation, state }: Gateway): void {
  for (const { client } of world.schedule.sessions) {
    const reserved = state.reservations.reserved({ spender: `client:${client}`, per: "day", unit: "tokens", limit: 0 });
    if (reserved > 0 || state.reservations.runningTurns(client) > 0)
      world.broke(5, undefined, "a reservation was not settled");
  }
  if (world.clock.pending("timeout") > 0) world.broke(5, undefined, "a timer outlived every turn");
  if (starvation.waiting.size > 0) world.broke(5, undefined, "a turn that has ended is still in the pool's queue");
}
