export interface Sample {
  readonly labels: Readonly<Record<string, string | number>>;
  readonly value: number;
  /** For the parts of a histogram, whose names differ from their family's. */
  readonly metricName?: string;
}

/** One metric at the time of a scrape, in the form that prom-client's registry prints. */
export interface Family {
  readonly name: string;
  readonly help: string;
  readonly type: "counter" | "gauge" | "histogram";
  readonly values: readonly Sample[];
}

/** Follows Prometheus in taking a name that ends in `_total` for a counter, and any other for a gauge. */
export function family(name: string, help: string, values: number | readonly Sample[]): Family {
  return {
    name,
    help,
    type: name.endsWith("_total") ? "counter" : "gauge",
    values: typeof values === "number" ? [{ labels: {}, value: values }] : values,
  };
}
