import { clock, compact, duration, moment, words } from "../format.js";
import type { Column } from "../parts/table.js";
import { linkTo } from "../route.js";
import { Outcome } from "./outcome.js";
import type { ListedTurn } from "./use-still-list.js";

export const TURN_COLUMNS: readonly Column<ListedTurn>[] = [
  {
    name: "Request",
    cell: ({ id }) => (
      <a href={linkTo(`turns/${id}`)} aria-label={`Open ${id}`} title={id}>
        <code>{id.slice(0, 12)}</code>
      </a>
    ),
  },
  { name: "Started", cell: ({ startedAt }) => <time title={moment(startedAt)}>{clock(startedAt)}</time> },
  { name: "Outcome", cell: (turn) => <Outcome turn={turn} /> },
  { name: "Client", cell: ({ clientId }) => <span class="name">{clientId || "–"}</span> },
  {
    name: "Model",
    cell: ({ model, call }) => <span class="name">{model || (call === "unknown" ? "–" : `(${words(call)})`)}</span>,
  },
  { name: "Accounts", cell: (turn) => <span class="name">{accountsTried(turn) || "–"}</span> },
  { name: "First output", layout: "number", cell: ({ firstOutputMs }) => duration(firstOutputMs) },
  { name: "Duration", layout: "number", cell: ({ durationMs }) => duration(durationMs) },
  {
    name: "Tokens",
    layout: "number",
    cell: ({ tokens, estimated }) => (tokens?.total ? `${estimated ? "about " : ""}${compact(tokens.total)}` : "–"),
  },
];

function accountsTried({ attempts }: ListedTurn): string {
  return attempts
    .map(({ accountId }) => accountId)
    .filter((id, index, ids) => id !== undefined && id !== ids[index - 1])
    .join(" → ");
}
