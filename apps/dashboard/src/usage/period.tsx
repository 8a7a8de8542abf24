import type { VNode } from "preact";
import { DAY_MS, utcDay } from "../format.js";
import { Choice } from "../parts/controls.js";
import { chosen, type Route, setParameters } from "../route.js";

const PRESETS = { today: "Today", week: "7 days", month: "This month", last: "Last month" };

/** UTC days, both included. */
export interface Period {
  readonly from: string;
  readonly to: string;
  /** Unless the dates were typed. */
  readonly preset?: keyof typeof PRESETS;
}

export function periodOf({ parameters }: Route, now: number): Period {
  const today = utcDay(now);
  const [from, to] = [parameters.get("from"), parameters.get("to")];
  if (from || to) return { from: from || `${to}`, to: to || today };

  const preset = chosen(parameters.get("period"), PRESETS);
  const startOfMonth = (day: string): string => `${day.slice(0, 8)}01`;
  const endOfLastMonth = utcDay(Date.parse(startOfMonth(today)) - DAY_MS);
  const days = {
    today: { from: today, to: today },
    week: { from: utcDay(now - 6 * DAY_MS), to: today },
    month: { from: startOfMonth(today), to: today },
    last: { from: startOfMonth(endOfLastMonth), to: endOfLastMonth },
  };
  return { ...days[preset], preset };
}

export function PeriodControls({ period: { from, to, preset } }: { period: Period }): VNode {
  const date = (label: string, parameter: "from" | "to", value: string): VNode => (
    <label>
      <span class="muted">{label}</span>{" "}
      <input
        type="date"
        value={value}
        onChange={({ currentTarget: { value: day } }) =>
          day && setParameters({ period: undefined, from, to, [parameter]: day }, preset ? "pushState" : "replaceState")
        }
      />
    </label>
  );
  return (
    <>
      <Choice label="Period" parameter="period" options={PRESETS} value={preset} clears={["from", "to"]} />
      {date("From", "from", from)}
      {date("To", "to", to)}
    </>
  );
}
