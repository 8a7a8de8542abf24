import { FairQueue } from "@turnpike/core";

/** Another replica's news wakes no one, so the first turn of each line also looks again this often. */
const LOOK_AGAIN_MS = 1000;

/** A turn that waits for an account. */
export interface Waiter {
  readonly clientId: string;
  /** It must either join its lines again or leave them. */
  lookAgain(isFirstInLine: boolean): void;
}

/** One thing that a turn waits for. */
export interface Wait {
  readonly accountId: string;
  /** Turns that wait for the same thing on an account give it the same name. */
  readonly line: string;
  /** When it should be over, if that is known. */
  readonly ms: number | undefined;
}

interface Line {
  readonly accountId: string;
  readonly name: string;
  readonly queue: FairQueue<Waiter>;
  timer: NodeJS.Timeout | undefined;
}

/**
 * The turns that wait, in a fair queue for each thing that is waited for: a slot on an account, or the end of one of its
 * rate limits. Only the first of a line is woken. If it still has to wait, so do all behind it.
 */
export class WaitingLines {
  /** From a change of the pool until every waiter is in its new lines, no slot is to be given out. */
  isRejoining = false;
  readonly #byAccount = new Map<string, Map<string, Line>>();
  readonly #joined = new Map<Waiter, ReadonlySet<Line>>();

  isAnyWaiting(accountId: string, line: string): boolean {
    return this.#byAccount.get(accountId)?.has(line) ?? false;
  }

  /** Puts the waiter in exactly these lines. It keeps its place in those that it is in already. */
  join(waiter: Waiter, waits: readonly Wait[]): void {
    const lines = new Set(waits.map((wait) => this.#enter(waiter, wait)));
    for (const old of this.#joined.get(waiter) ?? []) if (!lines.has(old)) this.#exit(waiter, old);
    this.#joined.set(waiter, lines);
  }

  leave(waiter: Waiter): void {
    for (const line of this.#joined.get(waiter) ?? []) this.#exit(waiter, line);
    this.#joined.delete(waiter);
  }

  /** Something has changed on the account. The turn that changed it finishes letting go first. */
  wake(accountId: string): void {
    const lines = this.#byAccount.get(accountId);
    if (lines?.size) queueMicrotask(() => [...lines.values()].forEach(advance));
  }

  /** The pool itself has changed, so any turn may have somewhere else to go. A new account is shared out in turns too. */
  wakeAll(): void {
    if (this.#joined.size === 0) return;
    this.isRejoining = true;
    queueMicrotask(() => {
      for (const waiter of [...this.#joined.keys()]) if (this.#joined.has(waiter)) waiter.lookAgain(false);
      this.isRejoining = false;
      for (const accountId of this.#byAccount.keys()) this.wake(accountId);
    });
  }

  #enter(waiter: Waiter, { accountId, line: name, ms = LOOK_AGAIN_MS }: Wait): Line {
    const lines = this.#byAccount.get(accountId) ?? new Map<string, Line>();
    const line = lines.get(name) ?? { accountId, name, queue: new FairQueue<Waiter>(), timer: undefined };
    this.#byAccount.set(accountId, lines.set(name, line));
    line.queue.add(waiter.clientId, waiter);
    if (line.queue.peek() === waiter) {
      clearTimeout(line.timer);
      line.timer = setTimeout(() => advance(line), Math.min(Math.ceil(ms), LOOK_AGAIN_MS));
    }
    return line;
  }

  #exit(waiter: Waiter, { accountId, name, queue, timer }: Line): void {
    queue.delete(waiter.clientId, waiter);
    queue.rotate(waiter.clientId);
    if (queue.size > 0) return;
    clearTimeout(timer);
    this.#byAccount.get(accountId)?.delete(name);
  }
}

function advance({ queue }: Line): void {
  for (let first = queue.peek(); first; first = queue.peek()) {
    first.lookAgain(true);
    if (queue.peek() === first) return;
  }
}
