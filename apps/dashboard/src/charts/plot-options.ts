import uPlot from "uplot";
import type { Series, SeriesPoint } from "../../api.js";
import { clock } from "../format.js";
import type { Tone } from "../parts/badge.js";

export interface ChartSpec {
  readonly title: string;
  readonly shape: "bars" | "lines";
  format(value: number): string;
  readonly measures: readonly { label: string; tone: Tone; read(point: SeriesPoint): number | undefined }[];
}

export const PLOT_HEIGHT = 112;
const FONT = "11px Inter, system-ui, sans-serif";
/** A young process has few steps. Empty ones come before them, so that its bars are not as wide as the chart. */
const LEAST_STEPS = 12;
const WHOLE_STEPS = Array.from({ length: 13 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/** Is called at each draw, so the chart follows the colour scheme. */
const colour = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);

export function plotData({ measures }: ChartSpec, { points, stepMs }: Series): uPlot.AlignedData {
  const padding = Array<null>(Math.max(LEAST_STEPS - points.length, 0)).fill(null);
  const firstAt = (points[0]?.at ?? 0) - padding.length * stepMs;
  return [
    [...padding, ...points].map((_, index) => firstAt + index * stepMs),
    ...measures.map(({ read }) => [...padding, ...points.map((point) => read(point) ?? null)]),
  ];
}

export function plotOptions(spec: ChartSpec, onCursor: (at: number | undefined) => void): uPlot.Options {
  const axis = { stroke: colour("muted"), font: FONT, ticks: { show: false } };
  const bars = uPlot.paths.bars?.({ size: [0.72, 18], radius: 0.15 });
  return {
    width: 0,
    height: PLOT_HEIGHT,
    ms: 1,
    padding: [8, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: "traffic" } },
    hooks: { setCursor: [({ cursor: { idx }, data }) => onCursor(typeof idx === "number" ? data[0][idx] : undefined)] },
    scales: {
      x: {
        // Half a step on each side keeps the outer bars whole.
        range: ({ data: [times] }, min, max) => {
          const halfStep = (max - min) / (times.length - 1) / 2;
          return [min - halfStep, max + halfStep];
        },
      },
      y: { range: (_plot, _min, max) => [0, Math.max(max * 1.1, 2)] },
    },
    axes: [
      { ...axis, size: 22, space: 80, grid: { show: false }, values: (_plot, times) => times.map(clock) },
      {
        ...axis,
        size: 48,
        space: 24,
        incrs: WHOLE_STEPS,
        grid: { stroke: colour("line"), width: 1 },
        values: (_plot, values) => values.map(spec.format),
      },
    ],
    series: [
      {},
      ...spec.measures.map(({ tone }) =>
        spec.shape === "bars"
          ? { paths: bars, fill: colour(tone), width: 0, points: { show: false } }
          : { stroke: colour(tone), width: 2, spanGaps: true, points: { show: true, size: 4, fill: colour(tone) } },
      ),
    ],
  };
}
