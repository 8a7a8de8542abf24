import { writeSync } from "node:fs";

const MAX_QUEUED_BYTES = 8 * 1024 * 1024;
const RETRY_MS = 20;
const EXIT_PATIENCE_MS = 1000;

/**
 * Writes the lines of one tick to stdout at once. What a slow reader does not take is queued, up to a bound, and
 * later lines are dropped. pino's own destination would not do: it waits for a full pipe at exit, for ever.
 */
export class StdoutSink {
  /** Is told how many lines were lost, once stdout takes lines again. */
  onDropped: (lines: number) => void = () => {};
  // Opening `process.stdout` is what makes a pipe non-blocking.
  readonly #fd = process.stdout.fd;
  readonly #queue: Buffer[] = [];
  #queuedBytes = 0;
  #lines = "";
  #dropped = 0;
  #scheduled = false;

  constructor() {
    process.once("exit", () => this.#flushAtExit());
  }

  write(line: string): void {
    if (this.#queuedBytes < MAX_QUEUED_BYTES) {
      this.#lines += line;
      this.#queuedBytes += Buffer.byteLength(line);
    } else this.#dropped++;
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(this.#flush);
  }

  readonly #flush = (): void => {
    this.#scheduled = !this.#drain();
    if (this.#scheduled) setTimeout(this.#flush, RETRY_MS).unref();
    else this.#reportDropped();
  };

  #reportDropped(): void {
    const lines = this.#dropped;
    this.#dropped = 0;
    if (lines > 0) this.onDropped(lines);
  }

  /** Returns false when the reader is not ready for all of it. */
  #drain(): boolean {
    if (this.#lines) {
      this.#queue.push(Buffer.from(this.#lines));
      this.#lines = "";
    }
    for (let bytes = this.#queue[0]; bytes; bytes = this.#queue[0]) {
      const taken = this.#offer(bytes);
      this.#queuedBytes -= taken;
      if (taken < bytes.length) {
        this.#queue[0] = bytes.subarray(taken);
        return false;
      }
      this.#queue.shift();
    }
    return true;
  }

  #offer(bytes: Buffer): number {
    try {
      return writeSync(this.#fd, bytes);
    } catch (error) {
      // A closed pipe or a full disk loses the lines, and must not stop the turns.
      return (error as NodeJS.ErrnoException).code === "EAGAIN" ? 0 : bytes.length;
    }
  }

  #flushAtExit(): void {
    const giveUpAt = performance.now() + EXIT_PATIENCE_MS;
    const sleeper = new Int32Array(new SharedArrayBuffer(4));
    while (!this.#drain() && performance.now() < giveUpAt) Atomics.wait(sleeper, 0, 0, 1);
  }
}
