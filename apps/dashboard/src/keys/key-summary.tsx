import type { VNode } from "preact";
import type { KeyView } from "../../api.js";
import { compact, counted, moment, money, whole } from "../format.js";
import { Badge } from "../parts/badge.js";
import { MeterLine } from "../parts/meter-line.js";

export function KeyState({ listed, now }: { listed: KeyView; now: number }): VNode {
  const { role, source, expiresAt, problems, usage } = listed;
  const hasExpired = expiresAt !== undefined && Date.parse(expiresAt) <= now;
  const isSpent = usage?.limits.budgets.some(({ used, limit }) => used >= limit);
  const trouble = hasExpired ? "expired" : problems.length > 0 ? "outdated" : isSpent ? "budget spent" : undefined;
  return (
    <>
      <Badge tone={trouble ? "bad" : "good"}>{trouble ?? "active"}</Badge>{" "}
      {role === "admin" && <Badge tone="info">admin</Badge>}{" "}
      {source === "config" && <Badge tone="plain">in the config</Badge>}
      {problems.map((problem) => (
        <div key={problem} class="small failure name">
          {problem}
        </div>
      ))}
    </>
  );
}

export function KeyLimits({ listed }: { listed: KeyView }): VNode {
  const { models, accounts, requestsPerMinute, maxConcurrent, expiresAt } = listed;
  const limits = [
    models && `models ${models.join(", ") || "none"}`,
    accounts && `accounts ${accounts.join(", ") || "none"}`,
    requestsPerMinute && `${counted(requestsPerMinute, "request")} a minute`,
    maxConcurrent && `${counted(maxConcurrent, "turn")} at once`,
    expiresAt && `until ${moment(Date.parse(expiresAt))}`,
  ].filter(Boolean);
  return <span class={limits.length > 0 ? "small name" : "small muted"}>{limits.join(" · ") || "None"}</span>;
}

export function BudgetUse({ listed: { usage } }: { listed: KeyView }): VNode {
  if (!usage?.limits.budgets.length) {
    return <span class="small muted">None{usage && `; ${whole(usage.usage.day.tokens)} tokens today`}</span>;
  }
  return (
    <>
      {usage.limits.budgets.map(({ scope, per, unit, used, limit }, index) => {
        const format = unit === "cost" ? money : compact;
        const name = `${scope === "team" ? "team's " : ""}${unit} ${per === "day" ? "today" : "this month"}`;
        return (
          <MeterLine key={index} name={name} usedPercent={limit > 0 ? (100 * used) / limit : 100}>
            {`${format(used)} of ${format(limit)} used`}
          </MeterLine>
        );
      })}
    </>
  );
}
