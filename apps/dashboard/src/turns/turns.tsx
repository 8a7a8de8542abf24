import type { VNode } from "preact";
import type { TurnFilter, TurnList } from "../../api.js";
import { whole } from "../format.js";
import { ActionButton, Choice, Search } from "../parts/controls.js";
import { Empty } from "../parts/notices.js";
import { firstRow, PAGE_ROWS, Pager } from "../parts/pager.js";
import { Section } from "../parts/section.js";
import { Table } from "../parts/table.js";
import { chosen, type Route } from "../route.js";
import { TURN_COLUMNS } from "./turn-columns.js";
import { useStillList } from "./use-still-list.js";

const FILTERS: Record<TurnFilter, string> = {
  all: "All",
  running: "Running",
  saved: "Saved",
  failed: "Failed",
  refused: "Refused",
};

export function Turns({ route }: { route: Route }): VNode {
  const search = route.parameters.get("search") ?? "";
  const show = chosen(route.parameters.get("show"), FILTERS);
  const first = firstRow(route);
  const query = new URLSearchParams({ show, search, offset: String(first), limit: String(PAGE_ROWS) });
  const { source, rows, hasNews, showLatest } = useStillList(`turns?${query}`);

  const controls = (
    <>
      <ActionButton enabled={hasNews} onPress={showLatest}>
        Show latest
      </ActionButton>
      <div class="controls">
        <Search label="Find by request id, client, team or model" parameter="search" value={search} />
        <Choice label="Turns to show" parameter="show" options={FILTERS} value={show} />
      </div>
    </>
  );
  const note = source.data && `${whole(source.data.running)} running in this process`;
  return (
    <Section title="Turns" note={note} controls={controls} source={source}>
      {({ total, filterIgnored }: TurnList) => (
        <>
          {filterIgnored && <p class="muted">No {show} turn matches, so these are from all turns.</p>}
          {rows.length === 0 && total === 0 ? (
            <NoTurns search={search} show={show} />
          ) : (
            <div class="card">
              <Table columns={TURN_COLUMNS} rows={rows} keyOf={({ id }) => id} />
              <Pager first={first} count={total} />
            </div>
          )}
        </>
      )}
    </Section>
  );
}

function NoTurns({ search, show }: { search: string; show: TurnFilter }): VNode {
  if (search.trim()) {
    return (
      <Empty title="No turn matches">
        Only this process's latest turns are kept. The logs have a line for every turn.
      </Empty>
    );
  }
  if (show !== "all") return <Empty title={`No ${show} turns`}>They will appear here as they happen.</Empty>;
  return (
    <Empty title="No turns yet">Send a request to /v1/responses with a client key, and it will appear here.</Empty>
  );
}
