import {
  type Account,
  DEFAULT_LIMITS,
  fromOperator,
  type Handler,
  type Policy,
  type RoutedTurn,
  type Turn,
} from "@turnpike/core";
import { hedge, redactOutput } from "@turnpike/policies";
import { retry } from "rxjs";
import { defaultPipeline } from "../../packages/server/src/default-pipeline.js";
import { createPipelineState, type PipelineState } from "../../packages/server/src/pipeline-state.js";
import { CompletionCheck } from "./completion-check.js";
import type { Operation, Schedule } from "./schedule.js";
import { StarvationCheck } from "./starvation-check.js";
import { simulatedStores } from "./stores.js";
import { Transports } from "./transports.js";
import { type SimAccount, TIMEOUTS, type World } from "./world.js";

const USER_POLICIES: Partial<Record<Schedule["userPolicy"], Policy>> = {
  retry: fromOperator(retry(2)),
  bareRetry: (next) => (turn) => next(turn).pipe(retry()),
  delayedRetry: fromOperator(retry({ delay: 50 })),
};

/** The real default pipeline, between simulated stores, accounts and transports. */
export class Gateway {
  readonly state: PipelineState;
  handler: Handler;
  readonly starvation: StarvationCheck;
  readonly #world: World;
  readonly #transports: Transports;
  readonly #check: CompletionCheck;

  constructor(world: World) {
    this.#world = world;
    this.#transports = new Transports(world);
    this.#check = new CompletionCheck(world);
    this.starvation = new StarvationCheck(world);
    const logger = { info: () => {}, warn: () => {}, error: () => world.broke(5, undefined, "an observer threw") };
    const stores = simulatedStores(world.clock, world.schedule.storeMs, (row) => world.turn(row).rows.push(row));
    this.state = createPipelineState({ stores: stores, logger });
    // No account here has a usage poll, and its timer belongs to no turn.
    this.state.close();
    this.#watchQueue();
    this.handler = this.#load();
  }

  operate({ kind, account: index }: Operation): void {
    const { accounts } = this.#world;
    const account = accounts[index % accounts.length] as SimAccount;
    if (kind === "toggleAccount") account.disabled = !account.disabled;
    if (kind === "removeAccount") account.removed = !account.removed;
    if (kind === "toggleAccount" || kind === "removeAccount") this.starvation.forget(account);
    if (kind === "rotateKey") account.key++;
    if (kind === "killSockets") this.#transports.killIdleSockets();
    else this.handler = this.#load();
  }

  #load(): Handler {
    const { schedule, accounts } = this.#world;
    const userPolicy = USER_POLICIES[schedule.userPolicy];
    const accountPolicies = schedule.userPolicy === "accountRetry" ? [fromOperator<RoutedTurn>(retry(1))] : [];
    const afterMs = schedule.hedgeAfterMs;
    const operators = afterMs ? [redactOutput(/secret/, "*", { maxLength: 6 }), hedge({ afterMs })] : [];
    return defaultPipeline({
      state: this.state,
      accounts: accounts.filter(({ removed }) => !removed).map((account) => this.#account(account)),
      transports: { websocket: this.#transports.websocket, sse: this.#transports.sse },
      timeouts: { ...TIMEOUTS, turnMs: schedule.turnMs },
      limits: { ...DEFAULT_LIMITS, maxSends: schedule.maxSends, maxHistoryBytes: schedule.historyBytes },
      policies: [...(userPolicy ? [userPolicy] : []), this.#check.forEachTurn, ...operators],
      models: afterMs ? [{ match: "large", fallback: ["small"] }] : [],
      accountPolicies: [this.starvation.forEachAccount, this.#check.forEachAccount, ...accountPolicies],
    });
  }

  #account(account: SimAccount): Account {
    const { id, disabled, plan } = account;
    const { priority, transport, maxConcurrent, stores, models, route } = plan;
    return {
      id,
      kind: "openai",
      route: { key: route, baseUrl: "http://upstream.invalid" },
      priority,
      transport,
      maxConcurrent,
      disabled,
      models,
      stores,
      zstd: false,
      credentials: async () => ({ headers: {}, fingerprint: `${id}${account.key}` }),
      renew: () => this.#world.clock.later(this.#world.schedule.storeMs, () => ++account.key > 0),
      prepare: (request) => request,
    };
  }

  #watchQueue(): void {
    const { lines } = this.state.pool.records;
    const [join, leave] = [lines.join.bind(lines), lines.leave.bind(lines)];
    lines.join = (waiter, waits) => {
      this.starvation.waiting.set(waiter, this.#world.turn((waiter as unknown as { turn: Turn }).turn));
      join(waiter, waits);
    };
    lines.leave = (waiter) => {
      this.starvation.leave(waiter);
      leave(waiter);
    };
  }
}

/** Counts a listener in, and out when the returned function is first called in place of `stop`. */
export function counted(stop: () => void, count: (change: number) => void): () => void {
  let listening = 1;
  count(1);
  return () => {
    count(-listening);
    listening = 0;
    stop();
  };
}
