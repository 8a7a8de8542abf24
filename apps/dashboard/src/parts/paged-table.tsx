import "./table.css";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { whole } from "../format.js";

const PAGE_ROWS = 10;

interface Props<Row> {
  /** Headings of text columns, then of number columns. */
  readonly columns: readonly string[];
  readonly numberColumns: readonly string[];
  readonly rows: readonly Row[];
  readonly empty: VNode;
  children(row: Row): ComponentChildren;
}

/** Draws one page of rows, so that a thousand cost no more than ten. A new `key` takes it back to the first page. */
export function PagedTable<Row>({ columns, numberColumns, rows, empty, children }: Props<Row>): VNode {
  const [wantedPage, setPage] = useState(0);
  if (rows.length === 0) return empty;
  const lastPage = Math.ceil(rows.length / PAGE_ROWS) - 1;
  const page = Math.min(wantedPage, lastPage);
  const first = page * PAGE_ROWS;
  const shown = rows.slice(first, first + PAGE_ROWS);
  return (
    <>
      <table>
        <thead>
          <tr>
            {[...columns, ...numberColumns].map((name) => (
              <th key={name} scope="col" class={numberColumns.includes(name) ? "number" : undefined}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{shown.map(children)}</tbody>
      </table>
      {lastPage > 0 && (
        // A `disabled` button would drop the keyboard's focus at either end.
        <footer class="pager">
          <span class="muted">{`${whole(first + 1)}–${whole(first + shown.length)} of ${whole(rows.length)}`}</span>
          <button type="button" aria-disabled={page === 0} onClick={() => setPage(Math.max(page - 1, 0))}>
            Previous
          </button>
          <button type="button" aria-disabled={page === lastPage} onClick={() => setPage(page + 1)}>
            Next
          </button>
        </footer>
      )}
    </>
  );
}
