import type { UsageTotal } from "@turnpike/core";
import { addUp, NO_SUMS } from "@turnpike/core/usage-sums";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Usage } from "../../api.js";
import { Chart } from "../charts/chart.js";
import type { ChartSpec, Steps } from "../charts/plot-options.js";
import { compact, DAY_MS, money, utcDay } from "../format.js";

const CHARTS: readonly ChartSpec<UsageTotal>[] = [
  {
    title: "Tokens by day",
    shape: "bars",
    format: compact,
    measures: [
      { label: "in all", tone: "info", read: (day) => day.totalTokens },
      { label: "output", tone: "good", read: (day) => day.outputTokens },
    ],
  },
  {
    title: "Cost by day",
    shape: "bars",
    format: money,
    isFractional: true,
    measures: [{ label: "in all", tone: "info", read: (day) => day.cost }],
  },
];

export function UsageCharts({ days }: { days: Usage["totals"] }): VNode {
  const series = useMemo(() => everyDay(days), [days]);
  return (
    <div class="charts">
      {CHARTS.map((spec) => (
        <Chart key={spec.title} spec={spec} series={series} />
      ))}
    </div>
  );
}

/** From the first day with usage to the last, with the quiet days in between. */
function everyDay(days: Usage["totals"]): Steps<UsageTotal> {
  const byDay = new Map(days.map((total) => [total.day, total]));
  const points = [];
  for (let at = Date.parse(days[0]?.day ?? ""); at <= Date.parse(days.at(-1)?.day ?? ""); at += DAY_MS) {
    points.push({ ...(byDay.get(utcDay(at)) ?? NO_SUMS), at });
  }
  return { stepMs: DAY_MS, points, total: addUp(days) };
}
