import type { FailureSummary, Logger } from "@turnpike/core";
import { RefusalCodes } from "../refusal-codes.js";

const WINDOW_MS = 1000;
const LINES_PER_CODE = 20;
const IDS_PER_LINE = 200;

/**
 * Bounds the log lines that refusals cause, since a caller needs no key to be refused. Each code has its own share, so a
 * flood of one kind hides no other. The refusals beyond it share one line a second, which lists their request ids.
 */
export class RefusalLogLimit {
  readonly #logger: Logger;
  readonly #codes = new RefusalCodes();
  readonly #window = new Map<string, { count: number; readonly ids: string[] }>();
  #timer: NodeJS.Timeout | undefined;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  /** Whether this refusal may have a line of its own. */
  allows(id: string, failure: FailureSummary): boolean {
    const code = this.#codes.of(failure);
    const seen = this.#window.get(code) ?? { count: 0, ids: [] };
    this.#window.set(code, seen);
    this.#timer ??= setTimeout(() => this.flush(), WINDOW_MS).unref();
    if (++seen.count <= LINES_PER_CODE) return true;
    if (seen.ids.length < IDS_PER_LINE) seen.ids.push(id);
    return false;
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const [code, { count, ids }] of this.#window) {
      if (ids.length > 0)
        this.#logger.info({ refusals: { code, count: count - LINES_PER_CODE, ids } }, "more refusals");
    }
    this.#window.clear();
  }
}
