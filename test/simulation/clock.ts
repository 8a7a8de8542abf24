interface Task {
  dueAt: number;
  readonly run: () => void;
  readonly owner: "simulation" | "timeout" | "interval";
  readonly everyMs: number;
  unref(): Task;
}

const START = Date.UTC(2030, 0, 1);

/**
 * Virtual time and seeded chance. Unlike a general fake clock, it tells the pipeline's timers from the simulation's
 * own, and settles promises without a turn of the event loop, which would cost more than the schedule itself.
 */
export class Clock {
  now = START;
  /** Latest first. */
  readonly #tasks: Task[] = [];

  /** Schedules one of the simulation's own steps. */
  after(delayMs: number, run: () => void): void {
    this.#add("simulation", run, delayMs);
  }

  /** Does `work` as such a step, for a promise of its result. */
  later<Result>(delayMs: number, work: () => Result): Promise<Result> {
    return new Promise((resolve) => this.after(delayMs, () => resolve(work())));
  }

  /** The pipeline's timers that have neither run nor been cleared. */
  pending(owner: "timeout" | "interval"): number {
    return this.#tasks.filter((task) => task.owner === owner).length;
  }

  /** Runs `start` and then every task in order, for at most `limitMs`. `settled` is called after each and its promises. */
  async run(seed: number, limitMs: number, start: () => void, settled: () => void): Promise<void> {
    const restore = this.#install(seed);
    try {
      this.after(0, start);
      while (this.#tasks.length > 0 && this.now <= START + limitMs) {
        const task = this.#tasks.pop() as Task;
        this.now = task.dueAt;
        if (task.owner === "interval") this.#insert(task);
        task.run();
        // Asked for from within a promise, the next tick comes only when no promise is left to run.
        await new Promise(process.nextTick);
        settled();
      }
    } finally {
      restore();
    }
  }

  #install(seed: number): () => void {
    const real = { setTimeout, setInterval, clearTimeout, clearInterval, performance };
    const [now, random, stackTraceLimit] = [Date.now, Math.random, Error.stackTraceLimit];
    const clear = (task: Task): void => {
      const index = this.#tasks.indexOf(task);
      if (index >= 0) this.#tasks.splice(index, 1);
    };
    Object.assign(globalThis, {
      setTimeout: (run: () => void, delayMs = 0) => this.#add("timeout", run, Math.max(1, Math.trunc(delayMs))),
      setInterval: (run: () => void, delayMs: number) => this.#add("interval", run, Math.max(1, delayMs)),
      clearTimeout: clear,
      clearInterval: clear,
      performance: { now: () => this.now - START },
    });
    let state = seed;
    Date.now = () => this.now;
    Math.random = () => {
      state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
      return state / 2 ** 32;
    };
    // Failures are the common case here, and their stacks would be much of the cost.
    Error.stackTraceLimit = 0;
    return () => {
      Object.assign(globalThis, real);
      [Date.now, Math.random, Error.stackTraceLimit] = [now, random, stackTraceLimit];
    };
  }

  #add(owner: Task["owner"], run: () => void, everyMs: number): Task {
    const task: Task = { dueAt: 0, run, owner, everyMs, unref: () => task };
    this.#insert(task);
    return task;
  }

  #insert(task: Task): void {
    const tasks = this.#tasks;
    task.dueAt = this.now + task.everyMs;
    let at = tasks.length;
    for (; at > 0 && (tasks[at - 1] as Task).dueAt <= task.dueAt; at--) tasks[at] = tasks[at - 1] as Task;
    tasks[at] = task;
  }
}
