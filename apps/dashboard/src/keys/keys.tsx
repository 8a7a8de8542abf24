import "./keys.css";
import type { VNode } from "preact";
import type { KeyView } from "../../api.js";
import { Search } from "../parts/controls.js";
import { Empty } from "../parts/notices.js";
import { firstRow, PAGE_ROWS, Pager } from "../parts/pager.js";
import { Section } from "../parts/section.js";
import { type Column, Table } from "../parts/table.js";
import { linkTo, type Route } from "../route.js";
import { usePoll } from "../use-poll.js";
import { KeyDetail } from "./key-detail.js";
import { BudgetUse, KeyLimits, KeyState } from "./key-summary.js";
import { NewKey } from "./new-key.js";

interface Props {
  readonly route: Route;
  readonly now: number;
}

export function Keys({ route, now }: Props): VNode {
  if (route.id === "new") return <NewKey />;
  return route.id ? <KeyDetail key={route.id} fingerprint={route.id} now={now} /> : <KeyList route={route} now={now} />;
}

function KeyList({ route, now }: Props): VNode {
  const search = route.parameters.get("search") ?? "";
  const first = firstRow(route);
  const query = new URLSearchParams({ search, offset: String(first), limit: String(PAGE_ROWS) });
  const source = usePoll<{ keys: KeyView[]; total: number }>(`keys?${query}`, 5000);
  const columns: Column<KeyView>[] = [
    {
      name: "Client",
      cell: ({ id, team, fingerprint }) => (
        <>
          <a class="name" href={linkTo(`keys/${fingerprint}`)}>
            {id}
          </a>
          <div class="muted small name">
            <code>{fingerprint}</code>
            {team && ` · team ${team}`}
          </div>
        </>
      ),
    },
    { name: "State", layout: "wide", cell: (key) => <KeyState listed={key} now={now} /> },
    { name: "Limits", layout: "wide", cell: (key) => <KeyLimits listed={key} /> },
    { name: "Budget", layout: "wide", cell: (key) => <BudgetUse listed={key} /> },
  ];
  const controls = (
    <>
      <a class="button primary" href={linkTo("keys/new")}>
        New key
      </a>
      <div class="controls">
        <Search label="Find by client, team or fingerprint" parameter="search" value={search} />
      </div>
    </>
  );
  return (
    <Section title="Keys" controls={controls} source={source}>
      {({ keys, total }) =>
        total === 0 ? (
          <Empty title={search ? "No key matches" : "No keys yet"}>Give each person or program a key of its own.</Empty>
        ) : (
          <div class="card">
            <Table columns={columns} rows={keys} keyOf={({ fingerprint }) => fingerprint} />
            <Pager first={first} count={total} />
          </div>
        )
      }
    </Section>
  );
}
