import type { VNode } from "preact";
import { whole } from "../format.js";
import { type Route, setParameters } from "../route.js";

export const PAGE_ROWS = 20;

/** The index of the first row on the page that the URL names. Given `count`, it stays within the last page. */
export function firstRow({ parameters }: Route, count = Number.MAX_SAFE_INTEGER): number {
  const page = Math.min(Math.floor(Number(parameters.get("page"))) || 1, Math.ceil(count / PAGE_ROWS));
  return Math.max(page - 1, 0) * PAGE_ROWS;
}

export function Pager({ first, count }: { first: number; count: number }): VNode | null {
  if (first === 0 && count <= PAGE_ROWS) return null;
  const page = first / PAGE_ROWS + 1;
  const lastPage = Math.max(Math.ceil(count / PAGE_ROWS), 1);
  const button = (label: string, to: number): VNode => {
    const enabled = to >= 1 && to <= lastPage;
    return (
      <button type="button" aria-disabled={!enabled} onClick={() => enabled && setParameters({ page: String(to) })}>
        {label}
      </button>
    );
  };
  return (
    <div class="pager">
      {first < count && (
        <span class="muted">{`${whole(first + 1)}–${whole(Math.min(first + PAGE_ROWS, count))} of ${whole(count)}`}</span>
      )}
      {button("Previous", Math.min(page - 1, lastPage))}
      {button("Next", page + 1)}
    </div>
  );
}
