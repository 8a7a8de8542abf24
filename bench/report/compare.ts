import { relay } from "../contenders/relay.js";
import { TURNPIKE } from "../contenders/turnpike.js";
import type { Figure, Row } from "../rows/row.js";
import type { ArmResult } from "../run-row.js";
import { median } from "../statistics.js";

/** Turnpike is to use at most half the CPU of the best other gateway. */
const TIMES_BETTER_THAN_RIVALS = 2;

/** One figure of one row, across its arms. */
export interface Comparison {
  readonly figure: Figure;
  /** The median and spread by arm, or why there is none. */
  readonly cells: ReadonlyMap<string, string>;
  readonly medians: ReadonlyMap<string, number>;
  /** The baseline's median over the subject's. In the core section, these are the relay and Turnpike. */
  readonly timesBetter: number | undefined;
  /** The target, and whether it is met. Empty without one. */
  readonly verdict: string;
  /** The same against the best rival. Empty if none has a figure. */
  readonly rivalVerdict: string;
}

export function compare({ section, figures }: Row, arms: readonly ArmResult[]): Comparison[] {
  const [baselineName, subjectName] = section === "core" ? [relay.name, TURNPIKE] : arms.map(({ name }) => name);
  return figures.map((figure, index) => {
    const samplesOf = ({ runs }: ArmResult): number[] => runs.map((run) => run[index] as number);
    const measured = arms.filter(({ runs }) => runs.length > 0);
    const medians = new Map(measured.map((arm) => [arm.name, median(samplesOf(arm))]));
    const subject = medians.get(subjectName ?? "");
    // An added delay is a difference, which noise can make negative. It then has no ratio.
    const over = (other = 0): number | undefined => (other > 0 && subject && subject > 0 ? other / subject : undefined);
    const rivals = measured.filter(({ isRival }) => isRival).map((arm) => median(samplesOf(arm)));
    const timesBetter = over(medians.get(baselineName ?? ""));
    return {
      figure,
      cells: new Map(arms.map((arm) => [arm.name, arm.cannot ?? (arm.error ? "failed" : spread(samplesOf(arm)))])),
      medians,
      timesBetter,
      verdict: judge(figure, subject, timesBetter),
      rivalVerdict: judgeRivals(figure, rivals.length > 0 ? over(Math.min(...rivals)) : undefined),
    };
  });
}

/** Three significant digits. */
export function round(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

export function times(ratio: number | undefined): string {
  return ratio === undefined ? "" : `${round(ratio)}×`;
}

function spread(samples: number[]): string {
  const range = samples.length > 1 ? ` (${round(Math.min(...samples))}–${round(Math.max(...samples))})` : "";
  return round(median(samples)) + range;
}

function judge(
  { timesBetter: goal, atMostTimes, under }: Figure,
  subject: number | undefined,
  ratio: number | undefined,
): string {
  if (under !== undefined && subject !== undefined) return `under ${under}: ${outcome(subject < under)}`;
  if (ratio === undefined) return "";
  if (atMostTimes !== undefined) return `at most ${times(atMostTimes)}: ${outcome(1 / ratio <= atMostTimes)}`;
  return goal !== undefined ? `${times(goal)}: ${outcome(ratio >= goal)}` : "";
}

function judgeRivals({ unit }: Figure, ratio: number | undefined): string {
  if (ratio === undefined || !unit.startsWith("CPU")) return times(ratio);
  return `${times(ratio)}: ${outcome(ratio >= TIMES_BETTER_THAN_RIVALS)}`;
}

function outcome(isMet: boolean): string {
  return isMet ? "met" : "missed";
}
