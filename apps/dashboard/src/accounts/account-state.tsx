import type { VNode } from "preact";
import type { AccountView, Condition } from "../../api.js";
import { words } from "../format.js";
import { Badge, type Tone } from "../parts/badge.js";
import { RelativeTime } from "../parts/relative-time.js";
import { REASONS } from "../reasons.js";

/** The worst comes first, and the table has this order too. */
export const CONDITIONS: Record<Condition, { readonly tone: Tone; readonly meaning?: string }> = {
  unreachable: { tone: "bad", meaning: "Its route does not answer" },
  disabled: { tone: "bad" },
  key_refused: { tone: "bad", meaning: "Its credentials have not worked since they were refused" },
  spent: { tone: "bad" },
  failing: { tone: "bad", meaning: "Its latest turn failed" },
  rate_limited: { tone: "warn" },
  cooling: { tone: "warn" },
  partly_limited: { tone: "warn" },
  paused: { tone: "warn", meaning: "Until it is resumed" },
  resting: { tone: "warn", meaning: "Near its quota, so it goes last" },
  ready: { tone: "good" },
  off: { tone: "plain", meaning: "Disabled in the config" },
};

interface Props {
  readonly account: AccountView;
  readonly now: number;
}

export function AccountState({ account: { condition, cooldowns, socketsBlocked }, now }: Props): VNode {
  const { tone, meaning } = CONDITIONS[condition];
  return (
    <>
      <Badge tone={tone}>{words(condition)}</Badge> <span class="muted small">{meaning}</span>
      {socketsBlocked && <div class="small">WebSockets are blocked on its route, so it uses SSE</div>}
      {cooldowns.map(({ model, tier, cause, until }) => (
        <div key={`${model} ${tier}`} class="small name">
          {model && <strong>{`${model}${tier ? ` (${tier})` : ""}: `}</strong>}
          {REASONS[cause]} · cooldown ends <RelativeTime at={until} now={now} />
        </div>
      ))}
    </>
  );
}

export function LastResults({ account: { lastSuccessAt, lastFailure }, now }: Props): VNode {
  return (
    <div class="small">
      <div>
        {lastSuccessAt === undefined ? (
          <span class="muted">No success yet</span>
        ) : (
          <>
            Succeeded <RelativeTime at={lastSuccessAt} now={now} />
          </>
        )}
      </div>
      {lastFailure && (
        <div class={lastFailure.at > (lastSuccessAt ?? 0) ? "failure" : "muted"}>
          Failed <RelativeTime at={lastFailure.at} now={now} />: {REASONS[lastFailure.reason]}
          {lastFailure.status && ` (${lastFailure.status})`}
        </div>
      )}
    </div>
  );
}
