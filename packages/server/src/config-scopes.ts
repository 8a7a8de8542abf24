import { type Logger, settleWithin } from "@turnpike/core";
import * as Scope from "effect/Scope";
import type { Extensions } from "./gateway-options.js";
import { RunningTurns } from "./running-turns.js";
import { closeScope, onClose } from "./scope.js";

/** A turn that the drain has cut off may still wait 2 s for Redis before observers hear of it. */
const LAST_SUMMARIES_MS = 3000;

interface ConfigScope {
  readonly scope: Scope.Closeable;
  readonly turns: RunningTurns;
  readonly close: Extensions["close"];
}

/** Gives each config a child scope, which calls its `close` once the config is replaced and its last turn has ended. */
export class ConfigScopes {
  readonly #parent: Scope.Scope;
  readonly #logger: Logger;
  /** Replaced configs whose turns have not all ended. */
  readonly #replaced = new Set<RunningTurns>();
  readonly #closing = new Set<Promise<void>>();
  #current: ConfigScope;

  constructor(parent: Scope.Scope, { close }: Extensions, logger: Logger) {
    this.#parent = parent;
    this.#logger = logger;
    // A child leaves its parent as soon as it starts to close, so the parent would not wait for it by itself.
    onClose(parent, () => Promise.all(this.#closing));
    this.#current = this.#open(close, new RunningTurns(logger));
  }

  get turns(): RunningTurns {
    return this.#current.turns;
  }

  /** If `apply` throws, nothing changes. Options that keep the same `close` still use what it would close. */
  replace({ close }: Extensions, apply: (turns: RunningTurns) => void): void {
    const previous = this.#current;
    const turns = close === previous.close ? previous.turns : new RunningTurns(this.#logger);
    apply(turns);
    if (turns === previous.turns) return;
    this.#current = this.#open(close, turns);
    this.#replaced.add(previous.turns);
    void previous.turns.whenIdle().then(() => {
      this.#replaced.delete(previous.turns);
      const closing = closeScope(previous.scope).finally(() => this.#closing.delete(closing));
      this.#closing.add(closing);
    });
  }

  /** Waits for the turns of every config, those without a connection too, until a little after `drainMs`. */
  async drain(drainMs: number): Promise<void> {
    const whenIdle = (): Promise<unknown> =>
      Promise.all([...this.#replaced, this.turns].map((turns) => turns.whenIdle()));
    await settleWithin(drainMs, whenIdle());
    await settleWithin(LAST_SUMMARIES_MS, whenIdle());
  }

  #open(close: Extensions["close"], turns: RunningTurns): ConfigScope {
    const scope = Scope.forkUnsafe(this.#parent);
    onClose(scope, async () => {
      try {
        await close?.();
      } catch (error) {
        this.#logger.error({ cause: (error as Error)?.message }, 'The "close" of a config failed.');
      }
    });
    return { scope, turns, close };
  }
}
