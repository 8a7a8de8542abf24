import type { VNode } from "preact";
import type { Series, SeriesPoint, SeriesRange } from "../../api.js";
import { compact, duration } from "../format.js";
import { Choice } from "../parts/controls.js";
import { Section } from "../parts/section.js";
import { chosen, type Route } from "../route.js";
import { usePoll } from "../use-poll.js";
import { Chart } from "./chart.js";
import type { ChartSpec } from "./plot-options.js";

const RANGES: Record<SeriesRange, string> = { "5m": "5 minutes", "1h": "1 hour", "24h": "24 hours" };

// The first measure is the headline. A later one is drawn over an earlier one, so it is a part of it.
const CHARTS: readonly ChartSpec<SeriesPoint>[] = [
  {
    title: "Turns",
    shape: "bars",
    format: compact,
    measures: [
      { label: "in all", tone: "info", read: (point) => point.turns },
      { label: "failed", tone: "bad", read: (point) => point.failed },
    ],
  },
  {
    title: "Saved turns",
    shape: "bars",
    format: compact,
    measures: [{ label: "answered after a fault", tone: "good", read: (point) => point.saved }],
  },
  {
    title: "Time to first output",
    shape: "lines",
    format: duration,
    measures: [
      { label: "median", tone: "info", read: (point) => point.firstOutputP50Ms },
      { label: "p95", tone: "warn", read: (point) => point.firstOutputP95Ms },
    ],
  },
  {
    title: "Tokens",
    shape: "bars",
    format: compact,
    measures: [
      { label: "in all", tone: "info", read: (point) => point.inputTokens + point.outputTokens },
      { label: "output", tone: "good", read: (point) => point.outputTokens },
    ],
  },
];

export function Traffic({ route }: { route: Route }): VNode {
  const range = chosen(route.parameters.get("range"), RANGES);
  const source = usePoll<Series>(`series?range=${range}`, 2000);
  return (
    <Section
      title="Traffic"
      note={source.data && `This process, in steps of ${duration(source.data.stepMs)}`}
      controls={<Choice label="Time range" options={RANGES} value={range} parameter="range" />}
      source={source}
    >
      {(series) => (
        <div class="charts">
          {CHARTS.map((spec) => (
            <Chart key={spec.title} spec={spec} series={series} />
          ))}
        </div>
      )}
    </Section>
  );
}
