import type { VNode } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { TurnView } from "../../api.js";
import { AdminContext } from "../admin-client.js";
import { clock, compact, duration, words } from "../format.js";
import { Badge, type Tone } from "../parts/badge.js";
import { Timeline } from "./timeline.js";

export const TURN_COLUMNS = ["Request", "Started", "Outcome", "Client", "Model", "Accounts"];
export const TURN_NUMBER_COLUMNS = ["First output", "Duration", "Tokens"];

const TONES: Record<TurnView["outcome"] | "waiting" | "saved", Tone> = {
  waiting: "warn",
  saved: "good",
  running: "info",
  completed: "plain",
  incomplete: "warn",
  failed: "bad",
  cancelled: "plain",
};

interface Props {
  readonly turn: TurnView;
  readonly open: boolean;
  onToggle(): void;
}

export function TurnRow({ turn: listed, open, onToggle }: Props): VNode {
  const turn = useFollowed(listed, open);
  const state = turn.waiting ? "waiting" : turn.saved ? "saved" : turn.outcome;
  const model = turn.model || words(turn.call);
  const accounts = turn.attempts
    .map(({ accountId }) => accountId)
    .filter((id, index, ids) => id !== undefined && id !== ids[index - 1])
    .join(" → ");
  return (
    <>
      <tr class={open ? "turn open" : "turn"}>
        <th scope="row">
          <button type="button" aria-expanded={open} aria-label={`Attempts of ${turn.id}`} onClick={onToggle}>
            <code>{turn.id.slice(0, 12)}</code>
          </button>
        </th>
        <td class="muted">{clock(turn.startedAt)}</td>
        <td>
          <Badge tone={TONES[state]}>{state}</Badge>
        </td>
        {[turn.clientId, model, accounts || "–"].map((text, column) => (
          <td key={column} title={text}>
            <div class="name">{text}</div>
          </td>
        ))}
        <td class="number">{duration(turn.firstOutputMs)}</td>
        <td class="number">{duration(turn.durationMs)}</td>
        <td class="number">{turn.tokens?.total ? compact(turn.tokens.total) : "–"}</td>
      </tr>
      {open && (
        <tr class="open">
          <td colSpan={TURN_COLUMNS.length + TURN_NUMBER_COLUMNS.length}>
            <Timeline turn={turn} />
          </td>
        </tr>
      )}
    </>
  );
}

/** The list stands still while a turn is open, so a running one is read again by itself until it ends. */
function useFollowed(listed: TurnView, open: boolean): TurnView {
  const call = useContext(AdminContext);
  const [followed, setFollowed] = useState(listed);
  const turn =
    listed.outcome === "running" && (followed.outcome !== "running" || followed.durationMs > listed.durationMs)
      ? followed
      : listed;
  const follows = open && turn.outcome === "running";

  useEffect(() => {
    if (!follows) return;
    const timer = setInterval(() => {
      // The other sections report an outage, and the last view stays.
      call<{ turn: TurnView }>(`turns/${encodeURIComponent(listed.id)}`).then(
        (reply) => setFollowed(reply.turn),
        () => {},
      );
    }, 500);
    return () => clearInterval(timer);
  }, [call, listed.id, follows]);

  return turn;
}
