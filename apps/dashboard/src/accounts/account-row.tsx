import type { AccountState, AccountStatus, QuotaWindow } from "@turnpike/core";
import type { VNode } from "preact";
import { duration, words } from "../format.js";
import { Badge, type Tone } from "../parts/badge.js";
import { REASONS } from "../reasons.js";

export type AccountAction = "pause" | "resume" | "clear";

const STATES: Record<AccountState, { tone: Tone; meaning?: string; clears?: true }> = {
  ready: { tone: "good" },
  cooling: { tone: "warn", clears: true },
  resting: { tone: "warn", meaning: "Near its quota, so it goes last" },
  rate_limited: { tone: "warn", clears: true },
  spent: { tone: "bad", clears: true },
  disabled: { tone: "bad", clears: true },
  paused: { tone: "plain", meaning: "Takes no new turns" },
  off: { tone: "plain", meaning: "Disabled in the config" },
};

interface Props {
  readonly account: AccountStatus;
  onAction(id: string, action: AccountAction): void;
}

export function AccountRow({ account, onAction }: Props): VNode {
  const { id, state, cause, until, quota, spentModels } = account;
  const { tone, meaning, clears = spentModels.length > 0 } = STATES[state];
  const button = (action: AccountAction, label: string, enabled: boolean): VNode => (
    <button
      type="button"
      aria-label={`${label} ${id}`}
      aria-disabled={!enabled}
      onClick={() => enabled && onAction(id, action)}
    >
      {label}
    </button>
  );
  return (
    <tr class="account">
      <th scope="row">
        <div class="name" title={id}>
          {id}
        </div>
        <div class="muted small">{`${account.kind} · priority ${account.priority}`}</div>
      </th>
      <td>
        <Badge tone={tone}>{words(state)}</Badge>
        <span class="muted small cause">
          {meaning ?? (cause && REASONS[cause])}
          {until !== undefined && <TimeLeft label=" · ends" at={until} />}
        </span>
        {spentModels.map((spent) => (
          <div key={spent.model} class="muted small">
            <span class="name">{spent.model}</span> is spent <TimeLeft label="· resets" at={spent.until} />
          </div>
        ))}
      </td>
      <td>
        {quota.length === 0 && <span class="muted small">None reported yet</span>}
        {quota.map((window) => (
          <QuotaBar key={window.name} window={window} />
        ))}
      </td>
      <td class="number">{account.inFlight}</td>
      <td class="number actions">
        {button("clear", "Clear cooldown", clears)}
        {state === "paused" ? button("resume", "Resume", true) : button("pause", "Pause", state !== "off")}
      </td>
    </tr>
  );
}

function QuotaBar({ window: { name, usedPercent, resetsAt, windowMinutes } }: { window: QuotaWindow }): VNode {
  return (
    <div class="quota small">
      <span class="name muted" title={name}>
        {windowMinutes ? duration(windowMinutes * 60_000) : name}
      </span>
      <meter aria-label={`${name} quota used`} value={usedPercent} max={100} low={75} high={95} optimum={0} />
      <span class="number">{Math.round(usedPercent)}%</span>
      <span class="muted">{resetsAt !== undefined && <TimeLeft label="resets" at={resetsAt} />}</span>
    </div>
  );
}

function TimeLeft({ label, at }: { label: string; at: number }): VNode {
  const seconds = Math.ceil((at - Date.now()) / 1000);
  return (
    <time
      title={new Date(at).toLocaleString()}
    >{`${label} ${seconds > 0 ? `in ${duration(seconds * 1000)}` : "now"}`}</time>
  );
}
