import { useRef } from "preact/hooks";
import type { TurnList, TurnView } from "../../api.js";
import { type Polled, usePoll } from "../use-poll.js";

const POLL_MS = 2000;

/** `isGone` marks a turn that was running, and that the gateway no longer knows. */
export type ListedTurn = TurnView & { readonly isGone?: boolean };

interface StillList {
  readonly source: Polled<TurnList>;
  readonly rows: readonly ListedTurn[];
  /** Whether the gateway would now list other turns. */
  readonly hasNews: boolean;
  showLatest(): void;
}

/** A list of turns that keeps its rows until the reader asks for newer ones. A running turn is updated in place. */
export function useStillList(path: string): StillList {
  const source = usePoll<TurnList>(path, POLL_MS);
  const latest = source.data?.turns ?? [];
  const shown = useRef<{ path?: string; rows: readonly ListedTurn[] }>({ rows: [] });
  if (shown.current.path !== path || shown.current.rows.length === 0) shown.current = { path, rows: latest };

  const ids = shown.current.rows.filter(isRunning).map(({ id }) => id);
  const followed = usePoll<TurnList>(ids.length > 0 ? `turns?ids=${ids}` : undefined, POLL_MS).data?.turns;
  const update = (row: ListedTurn): ListedTurn =>
    followed && isRunning(row) ? (followed.find(({ id }) => id === row.id) ?? { ...row, isGone: true }) : row;
  const rows = shown.current.rows.map(update);
  shown.current.rows = rows;

  return {
    source,
    rows,
    hasNews: latest.length !== rows.length || latest.some(({ id }, index) => id !== rows[index]?.id),
    showLatest: () => {
      shown.current = { rows: [] };
      source.refresh();
    },
  };
}

function isRunning({ outcome, isGone }: ListedTurn): boolean {
  return outcome === "running" && !isGone;
}
