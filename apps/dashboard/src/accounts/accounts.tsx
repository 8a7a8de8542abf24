import "./accounts.css";
import type { AccountStatus } from "@turnpike/core";
import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import { AdminContext } from "../admin-client.js";
import { whole, words } from "../format.js";
import { Choice, Search } from "../parts/controls.js";
import { Empty, Problem } from "../parts/notices.js";
import { PagedTable } from "../parts/paged-table.js";
import { Section } from "../parts/section.js";
import { usePoll } from "../use-poll.js";
import { type AccountAction, AccountRow } from "./account-row.js";

const FILTERS = { all: "All", troubled: "Not ready" };

export function Accounts(): VNode {
  const call = useContext(AdminContext);
  const source = usePoll<{ accounts: AccountStatus[] }>("accounts", 2000);
  const [search, setSearch] = useState("");
  const [filter, setFilter] = useState<keyof typeof FILTERS>("all");
  const [problem, setProblem] = useState<string>();

  const act = async (id: string, action: AccountAction): Promise<void> => {
    setProblem(undefined);
    await call(`accounts/${encodeURIComponent(id)}/${action}`, "POST").catch(({ message }: Error) =>
      setProblem(`Could not ${action} ${id}. ${message}`),
    );
    source.refresh();
  };
  const needle = search.trim().toLowerCase();
  const matches = ({ id, kind, state, spentModels }: AccountStatus): boolean =>
    (filter === "all" || state !== "ready" || spentModels.length > 0) &&
    `${id} ${kind} ${words(state)}`.toLowerCase().includes(needle);

  const controls = (
    <>
      <Search label="Find an account or a state" value={search} onChange={setSearch} />
      <Choice label="Accounts to show" options={FILTERS} value={filter} onChange={setFilter} />
    </>
  );
  const empty = (
    <Empty title={needle ? "No account matches" : "No account to show"}>
      {needle || filter === "all" ? "The pool is listed under accounts in the config." : "Every account is ready."}
    </Empty>
  );
  return (
    <Section title="Accounts" note={countStates(source.data?.accounts ?? [])} controls={controls} source={source}>
      {({ accounts }) => (
        <>
          <Problem message={problem} />
          <div class="card">
            <PagedTable
              key={`${filter} ${needle}`}
              columns={["Account", "State", "Quota"]}
              numberColumns={["Running", "Actions"]}
              rows={accounts.filter(matches)}
              empty={empty}
            >
              {(account) => <AccountRow key={account.id} account={account} onAction={act} />}
            </PagedTable>
          </div>
        </>
      )}
    </Section>
  );
}

function countStates(accounts: readonly AccountStatus[]): string {
  const counts = new Map([["ready", 0]]);
  for (const { state } of accounts) counts.set(state, (counts.get(state) ?? 0) + 1);
  return accounts.length === 0
    ? ""
    : [...counts].map(([state, count]) => `${whole(count)} ${words(state)}`).join(" · ");
}
