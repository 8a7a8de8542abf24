import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { AccountList, AccountView, Condition } from "../../api.js";
import { whole, words } from "../format.js";
import { Badge } from "../parts/badge.js";
import { Choice, Search } from "../parts/controls.js";
import { Empty, Problem } from "../parts/notices.js";
import { firstRow, PAGE_ROWS, Pager } from "../parts/pager.js";
import { Section } from "../parts/section.js";
import { Table } from "../parts/table.js";
import { chosen, type Route } from "../route.js";
import { useAction } from "../use-action.js";
import { usePoll } from "../use-poll.js";
import { type AccountAction, accountColumns } from "./account-columns.js";
import { CONDITIONS } from "./account-state.js";

const FILTERS = { all: "All", troubled: "Not ready" };
const WORST_FIRST = Object.keys(CONDITIONS) as Condition[];

export function Accounts({ route }: { route: Route }): VNode {
  const source = usePoll<AccountList>("accounts", 2000);
  const action = useAction(source);
  const search = route.parameters.get("search") ?? "";
  const filter = chosen(route.parameters.get("show"), FILTERS);
  const needle = search.trim().toLowerCase();

  // An account that was acted on keeps its place, or another's button would slide under the pointer.
  const beforeAction = useMemo(() => new Map<string, AccountView>(), [route]);
  const act = (account: AccountView, verb: AccountAction): void => {
    const { id } = account;
    if (!beforeAction.has(id)) beforeAction.set(id, account);
    void action.run(`${verb} ${id}`, `accounts/${encodeURIComponent(id)}/${verb}`, { method: "POST" });
  };
  const placeOf = (account: AccountView): Condition => (beforeAction.get(account.id) ?? account).condition;
  const matches = (account: AccountView): boolean =>
    (filter === "all" || placeOf(account) !== "ready") &&
    `${account.id} ${account.kind} ${words(placeOf(account))}`.toLowerCase().includes(needle);

  const controls = (
    <>
      <Search label="Find an account or a state" parameter="search" value={search} />
      <Choice label="Accounts to show" parameter="show" options={FILTERS} value={filter} />
    </>
  );
  return (
    <Section title="Accounts" note={countConditions(source.data?.accounts ?? [])} controls={controls} source={source}>
      {({ accounts, health: { now } }) => {
        const rows = accounts
          .filter(matches)
          .sort((one, other) => WORST_FIRST.indexOf(placeOf(one)) - WORST_FIRST.indexOf(placeOf(other)));
        const first = firstRow(route, rows.length);
        if (rows.length === 0 && needle) return <Empty title="No account matches">Try a part of its id.</Empty>;
        if (rows.length === 0) return <Empty title="No account to show">Every account is ready.</Empty>;
        return (
          <>
            <Problem message={action.problem} />
            <div class="card">
              <Table
                columns={accountColumns(now, act)}
                rows={rows.slice(first, first + PAGE_ROWS)}
                keyOf={({ id }) => id}
              />
              <Pager first={first} count={rows.length} />
            </div>
          </>
        );
      }}
    </Section>
  );
}

function countConditions(accounts: readonly AccountView[]): VNode[] {
  return WORST_FIRST.flatMap((condition) => {
    const count = accounts.filter((account) => account.condition === condition).length;
    if (count === 0) return [];
    return <Badge key={condition} tone={CONDITIONS[condition].tone}>{`${whole(count)} ${words(condition)}`}</Badge>;
  });
}
