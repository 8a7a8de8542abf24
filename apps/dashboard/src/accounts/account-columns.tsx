import type { QuotaWindow } from "@turnpike/core";
import type { VNode } from "preact";
import type { AccountView } from "../../api.js";
import { duration } from "../format.js";
import { ActionButton } from "../parts/controls.js";
import { MeterLine } from "../parts/meter-line.js";
import { RelativeTime } from "../parts/relative-time.js";
import type { Column } from "../parts/table.js";
import { AccountState, LastResults } from "./account-state.js";

export type AccountAction = "pause" | "resume" | "clear";

export function accountColumns(
  now: number,
  act: (account: AccountView, action: AccountAction) => void,
): Column<AccountView>[] {
  const actions = (account: AccountView): VNode => {
    const { id, state, cooldowns } = account;
    const isPaused = state === "paused";
    return (
      <div class="actions">
        <ActionButton subject={id} enabled={cooldowns.length > 0} onPress={() => act(account, "clear")}>
          Clear cooldown
        </ActionButton>
        <ActionButton
          subject={id}
          enabled={state !== "off"}
          onPress={() => act(account, isPaused ? "resume" : "pause")}
        >
          {isPaused ? "Resume" : "Pause"}
        </ActionButton>
      </div>
    );
  };
  return [
    {
      name: "Account",
      cell: ({ id, kind, priority, inFlight }) => (
        <>
          <div class="name">{id}</div>
          <div class="muted small">{`${kind} · priority ${priority} · ${inFlight} running`}</div>
        </>
      ),
    },
    { name: "State", layout: "wide", cell: (account) => <AccountState account={account} now={now} /> },
    { name: "Latest turns", layout: "wide", cell: (account) => <LastResults account={account} now={now} /> },
    { name: "Quota", layout: "wide", cell: ({ quota }) => <Quota windows={quota} now={now} /> },
    { name: "Actions", layout: "number", cell: actions },
  ];
}

function Quota({ windows, now }: { windows: readonly QuotaWindow[]; now: number }): VNode {
  if (windows.length === 0) return <span class="muted small">None reported yet</span>;
  return (
    <>
      {windows.map(({ name, model, limit, usedPercent, resetsAt, windowMinutes }) => (
        <MeterLine
          key={`${model} ${limit} ${name}`}
          name={[limit ?? model, windowMinutes ? duration(windowMinutes * 60_000) : name].filter(Boolean).join(" · ")}
          usedPercent={usedPercent}
        >
          {Math.round(usedPercent)}% used
          {resetsAt !== undefined && (
            <span class="muted">
              , resets <RelativeTime at={resetsAt} now={now} />
            </span>
          )}
        </MeterLine>
      ))}
    </>
  );
}
