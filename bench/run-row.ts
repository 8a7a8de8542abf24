import { Rig } from "./rig/rig.js";
import type { Arm, Conditions, Measure, Row } from "./rows/row.js";

export interface ArmResult {
  readonly name: string;
  readonly isRival?: boolean;
  /** For each run, the row's figures. Empty if it has an excuse or an error. */
  runs: number[][];
  /** Why it did not take part. */
  readonly cannot?: string;
  error?: string;
}

/**
 * Prepares every arm, then lets them take turns, so that a slow spell of the machine falls on all alike. An arm that
 * fails once has no figures. `onWarm` is called between the warm-ups and the first run.
 */
export async function runRow(row: Row, conditions: Conditions, runs: number, onWarm: () => void): Promise<ArmResult[]> {
  const entries = row.arms(conditions).map(enter);
  try {
    for (const entry of entries) await entry.prepare();
    onWarm();
    for (let run = 0; run < runs; run++) {
      for (const entry of run % 2 === 0 ? entries : entries.toReversed()) await entry.measure();
    }
  } finally {
    await Promise.all(entries.map(({ rig }) => rig.close()));
  }
  return entries.map(({ result }) => result);
}

interface Entry {
  readonly rig: Rig;
  readonly result: ArmResult;
  prepare(): Promise<void>;
  measure(): Promise<void>;
}

function enter({ name, isRival, cannot, prepare }: Arm): Entry {
  const rig = new Rig();
  const result: ArmResult = { name, isRival, cannot, runs: [] };
  let measure: Measure | undefined;
  const fail = async ({ message }: Error): Promise<undefined> => {
    measure = undefined;
    Object.assign(result, { runs: [], error: message });
    await rig.close();
  };
  return {
    rig,
    result,
    async prepare() {
      if (!cannot) measure = await prepare(rig).catch(fail);
    },
    async measure() {
      await measure?.().then((figures) => result.runs.push(figures), fail);
    },
  };
}
