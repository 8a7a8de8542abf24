/** Backpressure, which RxJS lacks. Whoever cannot keep up pauses the flow, and the transport stops reading. */
export class Flow {
  #holds = 0;
  #listeners: Set<(paused: boolean) => void> | undefined;

  get paused(): boolean {
    return this.#holds > 0;
  }

  /** Pauses are counted: each needs its own `resume`. */
  pause(): void {
    if (++this.#holds === 1) this.#notify();
  }

  resume(): void {
    if (this.#holds > 0 && --this.#holds === 0) this.#notify();
  }

  /** Tells of each change, and at once if the flow is paused now. Returns the function that stops that. */
  watch(listener: (paused: boolean) => void): () => void {
    this.#listeners ??= new Set();
    this.#listeners.add(listener);
    if (this.paused) listener(true);
    return () => void this.#listeners?.delete(listener);
  }

  /** Resolves when the flow is no longer paused, and at once if it is not. For a transport that reads with `await`. */
  resumed(): Promise<void> {
    if (!this.paused) return Promise.resolve();
    return new Promise((resolve) => {
      const stopWatching = this.watch((paused) => {
        if (paused) return;
        stopWatching();
        resolve();
      });
    });
  }

  #notify(): void {
    for (const listener of this.#listeners ?? []) listener(this.paused);
  }
}
