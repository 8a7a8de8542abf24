import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Usage as UsageReply } from "../../api.js";
import { AdminContext } from "../admin-client.js";
import { ActionButton, Choice } from "../parts/controls.js";
import { Empty, Problem } from "../parts/notices.js";
import { Section } from "../parts/section.js";
import { chosen, type Route } from "../route.js";
import { usePoll } from "../use-poll.js";
import { PeriodControls, periodOf } from "./period.js";
import { UsageCharts } from "./usage-charts.js";
import { UsageTable } from "./usage-table.js";

const GROUPS = { client: "Client", team: "Team", account: "Account", model: "Model", day: "Day" };
/** Each read adds up every daily total of the period, so it is rare. */
const POLL_MS = 30_000;

/** `now` is the gateway's, since the browser's clock may be on another day. */
export function Usage({ route, now }: { route: Route; now: number }): VNode {
  const call = useContext(AdminContext);
  const by = chosen(route.parameters.get("by"), GROUPS);
  const period = periodOf(route, now);
  const { from, to } = period;
  const pathFor = (dimension: string): string => `usage?${new URLSearchParams({ by: dimension, from, to })}`;
  const groups = usePoll<UsageReply>(pathFor(by), POLL_MS);
  const days = usePoll<UsageReply>(pathFor("day"), POLL_MS);
  const [problem, setProblem] = useState<string>();

  const refresh = (): void => {
    setProblem(undefined);
    groups.refresh();
    days.refresh();
  };
  const download = (): void => {
    setProblem(undefined);
    call<Blob>(`${pathFor(by)}&format=csv`, { as: "blob" }).then(
      (file) => save(file, `turnpike-usage-by-${by}-${from}-to-${to}.csv`),
      ({ message }: Error) => setProblem(`Could not download the usage. ${message}`),
    );
  };
  const controls = (
    <>
      <ActionButton onPress={refresh}>Refresh</ActionButton>
      <ActionButton onPress={download}>Download CSV</ActionButton>
      <div class="controls">
        <Choice label="Group by" parameter="by" options={GROUPS} value={by} />
        <PeriodControls period={period} />
      </div>
    </>
  );
  const note = ["Days are UTC.", groups.data?.prices].filter(Boolean).join(" ");
  return (
    <Section title="Usage" note={note} controls={controls} source={{ ...groups, error: groups.error ?? days.error }}>
      {({ totals }) => (
        <>
          <Problem message={problem} />
          {totals.length === 0 ? (
            <Empty title="No usage in this period">A turn is counted here once it has ended.</Empty>
          ) : (
            <>
              <UsageCharts days={days.data?.totals ?? []} />
              <UsageTable route={route} totals={totals} by={by} heading={GROUPS[by]} />
            </>
          )}
        </>
      )}
    </Section>
  );
}

function save(file: Blob, download: string): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download }).click();
  URL.revokeObjectURL(href);
}
