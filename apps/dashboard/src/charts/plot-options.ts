import uPlot from "uplot";
import { DAY_MS } from "../format.js";
import type { Tone } from "../parts/badge.js";

export interface ChartSpec<Point> {
  readonly title: string;
  readonly shape: "bars" | "lines";
  format(value: number): string;
  /** Unless it is, the scale has whole numbers alone. */
  readonly isFractional?: boolean;
  readonly measures: readonly { label: string; tone: Tone; read(point: Point): number | undefined }[];
}

/** Points at even steps of time, oldest first, and all of them as one. */
export interface Steps<Point> {
  readonly stepMs: number;
  readonly points: readonly (Point & { readonly at: number })[];
  readonly total: Point;
}

export const PLOT_HEIGHT = 112;
const FONT = "11px Inter, system-ui, sans-serif";
/** A young process has few steps. Empty ones come before them, so that its bars are not as wide as the chart. */
const LEAST_STEPS = 12;
const WHOLE_STEPS = Array.from({ length: 13 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const CLOCK_STEPS = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map((minutes) => minutes * 60_000);
const DAY_STEPS = [1, 2, 7, 14, 28, 91, 364, 1820].map((days) => days * DAY_MS);

/** Is called at each draw, so the chart follows the colour scheme. */
const colour = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Names a step as exactly as its length needs. Steps of 15 minutes span a day, so they name theirs. */
export function stepName(stepMs: number): (at: number) => string {
  const minute = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  const style = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat["format"] =>
    new Intl.DateTimeFormat(undefined, options).format;
  if (stepMs >= DAY_MS) return style({ month: "short", day: "numeric", timeZone: "UTC" });
  if (stepMs >= 900_000) return style({ ...minute, weekday: "short" });
  return style(stepMs >= 60_000 ? minute : { ...minute, second: "2-digit" });
}

export function plotData<Point>({ measures }: ChartSpec<Point>, { points, stepMs }: Steps<Point>): uPlot.AlignedData {
  // Days before the chosen dates were not read, so they must not be drawn as empty.
  const leastSteps = stepMs < DAY_MS ? LEAST_STEPS : 0;
  const padding = Array<null>(Math.max(leastSteps - points.length, 0)).fill(null);
  const firstAt = (points[0]?.at ?? 0) - padding.length * stepMs;
  return [
    [...padding, ...points].map((_, index) => firstAt + index * stepMs),
    ...measures.map(({ read }) => [...padding, ...points.map((point) => read(point) ?? null)]),
  ];
}

export function plotOptions<Point>(
  spec: ChartSpec<Point>,
  stepMs: number,
  onCursor: (at: number | undefined) => void,
): uPlot.Options {
  const axis = { stroke: colour("muted"), font: FONT, ticks: { show: false } };
  const bars = uPlot.paths.bars?.({ size: [0.72, 18], radius: 0.15 });
  const name = stepName(stepMs);
  return {
    width: 0,
    height: PLOT_HEIGHT,
    ms: 1,
    padding: [8, 32, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: "time" } },
    hooks: { setCursor: [({ cursor: { idx }, data }) => onCursor(typeof idx === "number" ? data[0][idx] : undefined)] },
    scales: {
      // Half a step on each side keeps the outer bars whole. Days are UTC, so their ticks are plain multiples.
      x: { time: stepMs < DAY_MS, range: (_plot, min, max) => [min - stepMs / 2, max + stepMs / 2] },
      y: { range: (_plot, _min, max) => [0, Math.max(max * 1.1, spec.isFractional ? 0.001 : 2)] },
    },
    axes: [
      {
        ...axis,
        incrs: stepMs >= DAY_MS ? DAY_STEPS : CLOCK_STEPS,
        size: 22,
        space: 80,
        grid: { show: false },
        values: (_plot, times) => times.map((at) => name(at)),
      },
      {
        ...axis,
        size: widthOfLabels,
        space: 24,
        ...(!spec.isFractional && { incrs: WHOLE_STEPS }),
        grid: { stroke: colour("line"), width: 1 },
        values: (_plot, values) => values.map(spec.format),
      },
    ],
    series: [
      {},
      ...spec.measures.map(({ tone }) =>
        spec.shape === "bars"
          ? { paths: bars, fill: colour(tone), width: 0, points: { show: false } }
          : { stroke: colour(tone), width: 2, points: { show: true, size: 4, fill: colour(tone) } },
      ),
    ],
  };
}

function widthOfLabels(_plot: uPlot, labels: readonly string[] | null): number {
  const ruler = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
  ruler.font = FONT;
  return 16 + Math.ceil(Math.max(24, ...(labels ?? []).map((label) => ruler.measureText(label).width)));
}
