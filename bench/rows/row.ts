import type { Contender } from "../contenders/contender.js";
import type { Rig } from "../rig/rig.js";

export type Section = "core" | "link" | "dialects" | "team" | "wide";

export interface Target {
  /** The baseline's figure divided by Turnpike's must reach this. */
  readonly timesBetter?: number;
  /** Turnpike's figure divided by the baseline's must not pass this. */
  readonly atMostTimes?: number;
  /** Turnpike's figure must stay under this. */
  readonly under?: number;
}

/** One number that a run yields. Lower is always better. */
export interface Figure extends Target {
  readonly unit: string;
}

/** One run: a number for each of the row's figures. */
export type Measure = () => Promise<number[]>;

/** One side of a comparison. */
export interface Arm {
  readonly name: string;
  /** Why it sits this row out. */
  readonly cannot?: string;
  readonly isRival?: boolean;
  /** Starts and warms up what it needs. The rig lives until the row's last run. */
  prepare(rig: Rig): Promise<Measure>;
}

export interface Conditions {
  readonly seconds: number;
  readonly warmUpSeconds: number;
  /** Those chosen for the core section. */
  readonly contenders: readonly Contender[];
  /** Where Turnpike writes its CPU profiles, if it is to. */
  readonly profileDir: string | undefined;
}

export interface Row {
  readonly id: string;
  readonly section: Section;
  readonly title: string;
  readonly figures: readonly Figure[];
  /** In the core section, the contenders. Elsewhere a baseline, then what is compared with it. */
  arms(conditions: Conditions): Arm[];
}
