import "uplot/dist/uPlot.min.css";
import "./charts.css";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { type ChartSpec, PLOT_HEIGHT, plotData, plotOptions, type Steps, stepName } from "./plot-options.js";

/** A chart with its figures in text: those of the whole range, or of the step under the pointer. */
export function Chart<Point>({ spec, series }: { spec: ChartSpec<Point>; series: Steps<Point> }): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [cursorAt, setCursorAt] = useState<number>();

  useEffect(() => {
    const element = frame.current as HTMLDivElement;
    const made = new uPlot(plotOptions(spec, series.stepMs, setCursorAt), plotData(spec, series), element);
    plot.current = made;
    const resizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: PLOT_HEIGHT }));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, [spec, series.stepMs]);
  useEffect(() => plot.current?.setData(plotData(spec, series)), [spec, series]);

  const isBlank = spec.measures.every(({ read }) => !read(series.total));
  const pointed = series.points.find(({ at }) => at === cursorAt);
  return (
    <figure class="card chart">
      <figcaption>
        <span>{spec.title}</span>
        <span class="muted small">{pointed && stepName(series.stepMs)(pointed.at)}</span>
      </figcaption>
      <p class="figures">
        {spec.measures.map(({ label, tone, read }) => {
          const value = read(pointed ?? series.total);
          return (
            <span key={label} class={tone}>
              <strong>{value === undefined ? "–" : spec.format(value)}</strong> <span class="key small">{label}</span>
            </span>
          );
        })}
      </p>
      <div ref={frame} class={isBlank ? "plot blank" : "plot"} aria-hidden="true" />
    </figure>
  );
}
