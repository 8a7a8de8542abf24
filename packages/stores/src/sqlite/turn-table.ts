import { setImmediate as nextTick } from "node:timers/promises";
import type { Logger, TurnSummary } from "@turnpike/core";
import { BATCH_SIZE } from "../backlog.js";
import { DAY_MS } from "../replication/entry.js";
import type { Disk } from "./disk.js";

const MAX_QUEUED_ROWS = 100_000;
const COLUMNS = Array.from({ length: 21 }, (_, index) => `turn->>${index}`);
// A batch crosses into libsql as one JSON string. Each row is parsed once, to jsonb, and not once for every column.
const SAVE = `WITH batch AS MATERIALIZED (SELECT jsonb(value) AS turn FROM json_each(?1))
  INSERT INTO turns SELECT ${COLUMNS.join()}, (turn->>1) + ?2 FROM batch`;

/** One row for each turn, queued in memory and written in batches. */
export class TurnTable {
  readonly #disk: Disk;
  readonly #retentionMs: number;
  readonly #logger: Logger;
  readonly #queue: TurnSummary[] = [];
  #droppedRows = 0;

  constructor(disk: Disk, retentionDays: number, logger: Logger) {
    this.#retentionMs = retentionDays * DAY_MS;
    this.#disk = disk;
    this.#logger = logger;
  }

  add(turn: TurnSummary): void {
    if (this.#queue.length < MAX_QUEUED_ROWS) this.#queue.push(turn);
    else if (this.#droppedRows++ === 0) {
      const message = "Too many usage rows wait for the disk, so new ones are dropped. Daily totals still count them.";
      this.#logger.error({ queuedRows: MAX_QUEUED_ROWS }, message);
    }
  }

  async flush(): Promise<boolean> {
    for (let left = this.#queue.length; left > 0; left -= BATCH_SIZE) {
      const rows = this.#queue.slice(0, BATCH_SIZE).map(columnsOf);
      if (this.#disk.write(SAVE, [[JSON.stringify(rows), this.#retentionMs]]) === undefined) return false;
      this.#queue.splice(0, rows.length);
      if (left > BATCH_SIZE) await nextTick();
    }
    this.#reportLoss(0);
    return true;
  }

  /** Reports the rows that will never be written. */
  close(): void {
    this.#reportLoss(this.#queue.length);
  }

  #reportLoss(unwrittenRows: number): void {
    const lostRows = this.#droppedRows + unwrittenRows;
    this.#droppedRows = 0;
    if (lostRows > 0) this.#logger.warn({ lostRows }, "Some usage rows never reached the disk.");
  }
}

function columnsOf(turn: TurnSummary): unknown[] {
  const { id, startedAt, call, via, clientId, team, accountId, model, outcome } = turn;
  const { firstOutputMs, waitedMs, durationMs, estimated, cost, failure, attempts } = turn;
  const { input, cached, output, reasoning, total } = turn.tokens;
  // biome-ignore format: the lines follow the table's definition
  return [
    id, startedAt, call, via, clientId, team, accountId, model, outcome,
    firstOutputMs, waitedMs, durationMs, input, cached,
    output, reasoning, total, estimated, cost,
    failure, attempts,
  ];
}
