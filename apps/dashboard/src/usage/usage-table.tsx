import type { UsageDimension, UsageTotal } from "@turnpike/core";
import { addUp, type Sums } from "@turnpike/core/usage-sums";
import type { VNode } from "preact";
import { money, whole } from "../format.js";
import { Badge } from "../parts/badge.js";
import { firstRow, PAGE_ROWS, Pager } from "../parts/pager.js";
import { type Column, type Sorting, Table } from "../parts/table.js";
import { chosen, type Route } from "../route.js";

const SUMS = {
  totalTokens: "Tokens",
  inputTokens: "Input",
  cachedTokens: "Cached",
  outputTokens: "Output",
  turns: "Turns",
  failedTurns: "Failed",
  cost: "Cost",
} satisfies Partial<Record<keyof Sums, string>>;

interface Props {
  readonly route: Route;
  readonly totals: readonly UsageTotal[];
  readonly by: UsageDimension;
  readonly heading: string;
}

export function UsageTable({ route, totals, by, heading }: Props): VNode {
  const key = chosen(route.parameters.get("sort") ?? (by === "day" ? "name" : null), { ...SUMS, name: heading });
  const order: Sorting["order"] = route.parameters.get("order") === "ascending" ? "ascending" : "descending";
  const compare = (one: UsageTotal, other: UsageTotal): number =>
    key === "name" ? (one[by] ?? "").localeCompare(other[by] ?? "") : one[key] - other[key];
  const sorted = totals.toSorted((one, other) => (order === "ascending" ? 1 : -1) * compare(one, other));
  const first = firstRow(route, totals.length);

  const columns: Column<UsageTotal>[] = [
    { name: heading, sortKey: "name", cell: (row) => <span class="name">{(row[by] ?? "Total") || "None"}</span> },
    ...(Object.keys(SUMS) as (keyof typeof SUMS)[]).map((sum) => ({
      name: SUMS[sum],
      sortKey: sum,
      layout: "number" as const,
      cell: (row: UsageTotal) => <Figure row={row} sum={sum} />,
    })),
  ];
  return (
    <div class="card">
      <Table
        columns={columns}
        rows={sorted.slice(first, first + PAGE_ROWS)}
        total={addUp(totals)}
        sorting={{ key, order }}
        keyOf={(row) => row[by] ?? ""}
      />
      <Pager first={first} count={totals.length} />
    </div>
  );
}

function Figure({ row, sum }: { row: UsageTotal; sum: keyof Sums }): VNode {
  const { estimatedTurns, unpricedTurns, cost } = row;
  return (
    <>
      {sum === "totalTokens" && estimatedTurns > 0 && (
        <Badge tone="plain">{`${whole(estimatedTurns)} estimated`}</Badge>
      )}
      {sum === "cost" && unpricedTurns > 0 && <Badge tone="warn">{`${whole(unpricedTurns)} unpriced`}</Badge>}{" "}
      {sum === "cost" ? (cost > 0 || unpricedTurns === 0) && money(cost) : whole(row[sum])}
    </>
  );
}
