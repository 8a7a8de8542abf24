import "./table.css";
import type { ComponentChildren, VNode } from "preact";
import { setParameters } from "../route.js";

export interface Column<Row> {
  readonly name: string;
  /** `number` is set to the right. `wide` has a line to itself on a narrow screen, as the first column does. */
  readonly layout?: "number" | "wide";
  /** With this, its heading puts it into the URL as `sort`. */
  readonly sortKey?: string;
  cell(row: Row): ComponentChildren;
}

export interface Sorting {
  readonly key: string;
  readonly order: "ascending" | "descending";
}

interface Props<Row> {
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  readonly total?: Row | undefined;
  readonly sorting?: Sorting;
  keyOf(row: Row): string;
}

/** On a narrow screen each row becomes a card, and each cell is labelled with its column. */
export function Table<Row>({ columns, rows, total, sorting, keyOf }: Props<Row>): VNode {
  return (
    <table class={sorting && "sortable"}>
      <thead>
        <tr>
          {columns.map((column) => (
            <Heading key={column.name} column={column} sorting={sorting} />
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <TableRow key={keyOf(row)} columns={columns} row={row} />
        ))}
      </tbody>
      {total && (
        <tfoot>
          <TableRow columns={columns} row={total} />
        </tfoot>
      )}
    </table>
  );
}

function TableRow<Row>({ columns: [first, ...others], row }: { columns: readonly Column<Row>[]; row: Row }): VNode {
  return (
    <tr>
      <th scope="row">{first?.cell(row)}</th>
      {others.map(({ name, layout, cell }) => (
        <td key={name} class={layout} data-column={name}>
          {cell(row)}
        </td>
      ))}
    </tr>
  );
}

function Heading<Row>({ column, sorting }: { column: Column<Row>; sorting: Sorting | undefined }): VNode {
  const { name, layout, sortKey } = column;
  const order = sortKey === sorting?.key ? sorting?.order : undefined;
  const descends = order ? order === "ascending" : layout === "number";
  const sort = (): void => setParameters({ sort: sortKey, order: descends ? "descending" : "ascending" });
  return (
    <th scope="col" class={layout} aria-sort={order}>
      {sortKey ? (
        <button type="button" onClick={sort}>
          {name}
        </button>
      ) : (
        name
      )}
    </th>
  );
}
