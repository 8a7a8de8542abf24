import type { UsageDimension, UsageTotal } from "@turnpike/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { money, whole } from "./format.js";
import { Badge } from "./parts/badge.js";
import { Choice } from "./parts/controls.js";
import { Empty } from "./parts/notices.js";
import { PagedTable } from "./parts/paged-table.js";
import { Section } from "./parts/section.js";
import { usePoll } from "./use-poll.js";

const GROUPS = { client: "Client", team: "Team", account: "Account", model: "Model", day: "Day" };
const PERIODS = { today: "Today", week: "7 days", month: "This month" };
const DAY_MS = 86_400_000;

export function Usage(): VNode {
  const [by, setBy] = useState<keyof typeof GROUPS>("client");
  const [period, setPeriod] = useState<keyof typeof PERIODS>("today");
  const path = `usage?by=${by}&from=${firstDay(period)}`;
  const source = usePoll<{ totals: UsageTotal[] }>(path, 5000);
  const controls = (
    <>
      <Choice label="Group by" options={GROUPS} value={by} onChange={setBy} />
      <Choice label="Period" options={PERIODS} value={period} onChange={setPeriod} />
    </>
  );
  return (
    <Section title="Usage" note="Days are UTC" controls={controls} source={source}>
      {({ totals }) => {
        const most = totals.reduce((max, { totalTokens }) => Math.max(max, totalTokens), 1);
        return (
          <div class="card">
            <PagedTable
              key={path}
              columns={[GROUPS[by], "Tokens"]}
              numberColumns={["Turns", "Failed", "Input", "Cached", "Output", "Cost"]}
              rows={totals.toSorted((a, b) => b.day?.localeCompare(a.day ?? "") ?? b.totalTokens - a.totalTokens)}
              empty={<Empty title="No usage in this period">A turn is counted here a few seconds after it ends.</Empty>}
            >
              {(total) => <UsageRow key={total[by]} total={total} by={by} most={most} />}
            </PagedTable>
          </div>
        );
      }}
    </Section>
  );
}

function UsageRow({ total, by, most }: { total: UsageTotal; by: UsageDimension; most: number }): VNode {
  return (
    <tr>
      <th scope="row" title={total[by]}>
        <div class="name">{total[by] || "–"}</div>
      </th>
      <td>
        <span class="share">
          <meter aria-label="Share of the most used" value={total.totalTokens} max={most} />
          {whole(total.totalTokens)}
        </span>
      </td>
      {(["turns", "failedTurns", "inputTokens", "cachedTokens", "outputTokens"] as const).map((sum) => (
        <td key={sum} class="number">
          {whole(total[sum])}
        </td>
      ))}
      <td class="number">
        {total.unpricedTurns > 0 && <Badge tone="warn">{`${whole(total.unpricedTurns)} unpriced`}</Badge>}{" "}
        {(total.cost > 0 || total.unpricedTurns === 0) && money(total.cost)}
      </td>
    </tr>
  );
}

function firstDay(period: keyof typeof PERIODS): string {
  const day = new Date(Date.now() - (period === "week" ? 6 * DAY_MS : 0)).toISOString().slice(0, 10);
  return period === "month" ? `${day.slice(0, 8)}01` : day;
}
