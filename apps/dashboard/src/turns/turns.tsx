import "./turns.css";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { TurnFilter, TurnList } from "../../api.js";
import { whole } from "../format.js";
import { Choice, Search } from "../parts/controls.js";
import { Empty } from "../parts/notices.js";
import { PagedTable } from "../parts/paged-table.js";
import { Section } from "../parts/section.js";
import { usePoll } from "../use-poll.js";
import { TURN_COLUMNS, TURN_NUMBER_COLUMNS, TurnRow } from "./turn-row.js";

const FILTERS: Record<TurnFilter, string> = { all: "All", running: "Running", saved: "Saved", failed: "Failed" };

export function Turns(): VNode {
  const [search, setSearch] = useState("");
  const [show, setShow] = useState<TurnFilter>("all");
  const [openId, setOpenId] = useState<string>();
  const [pointedAt, setPointedAt] = useState(false);
  const [focused, setFocused] = useState(false);

  // Rows that moved under the pointer or the keyboard could not be opened, nor read.
  const held = openId !== undefined || pointedAt || focused;
  const path = `turns?${new URLSearchParams({ show, search })}`;
  const source = usePoll<TurnList>(path, 1000, held);

  // A row that was opened just as another list arrived must not hold that one still.
  useEffect(() => {
    if (!source.data?.turns.some(({ id }) => id === openId)) setOpenId(undefined);
  }, [source.data, openId]);

  const ask = (nextSearch: string, nextShow: TurnFilter): void => {
    setOpenId(undefined);
    setSearch(nextSearch);
    setShow(nextShow);
  };
  const controls = (
    <>
      <Search label="Find by request id, client or model" value={search} onChange={(text) => ask(text, show)} />
      <Choice label="Turns to show" options={FILTERS} value={show} onChange={(filter) => ask(search, filter)} />
    </>
  );
  const note = held ? "Held still while you look" : source.data && `${whole(source.data.running)} running`;

  return (
    <Section title="Turns" note={note} controls={controls} source={source}>
      {({ turns }) => (
        <div
          class="card turns"
          onPointerEnter={() => setPointedAt(turns.length > 0)}
          onPointerLeave={() => setPointedAt(false)}
          onFocusIn={({ target }) => setFocused((target as Element).matches(":focus-visible"))}
          onFocusOut={() => setFocused(false)}
        >
          <PagedTable
            key={path}
            columns={TURN_COLUMNS}
            numberColumns={TURN_NUMBER_COLUMNS}
            rows={turns}
            empty={<NoTurns search={search} show={show} />}
          >
            {(turn) => (
              <TurnRow
                key={turn.id}
                turn={turn}
                open={turn.id === openId}
                onToggle={() => setOpenId(turn.id === openId ? undefined : turn.id)}
              />
            )}
          </PagedTable>
        </div>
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
