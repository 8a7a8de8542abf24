import type { KeyView } from "../../api.js";

/** The form's fields, as a label and a hint. The gateway reads and checks the values, as it does the config's. */
export const FIELDS = {
  team: ["Team", "One of the config's teams"],
  models: ["Models", "With commas, and * for any text. Empty allows any"],
  accounts: ["Accounts", "With commas. Empty allows any"],
  expiresAt: ["Expires", "Such as 2027-06-30, in UTC"],
  requestsPerMinute: ["Requests a minute", "Empty for no limit"],
  maxConcurrent: ["Turns at once", "Empty for no limit"],
  tokensPerDay: ["Tokens a day", "Such as 5M"],
  tokensPerMonth: ["Tokens a month", "Such as 100M"],
  costPerDay: ["Cost a day", "In the currency of the prices"],
  costPerMonth: ["Cost a month", "In the currency of the prices"],
} as const;

export type FormValues = Record<keyof typeof FIELDS, string>;

/** In the order in which they are sent. */
const BUDGET_FIELDS = ["costPerDay", "tokensPerMonth", "costPerMonth"] as const;

export function valuesOf(key: Partial<KeyView>): FormValues {
  const tightest = (per: string, unit: "tokens" | "cost", ...others: (number | undefined)[]): string => {
    const limits = [...others, ...(key.budgets ?? []).map((budget) => (budget.per === per ? budget[unit] : undefined))];
    return String(limits.sort((one = 0, other = 0) => one - other)[0] ?? "");
  };
  return {
    team: key.team ?? "",
    models: key.models?.join(", ") ?? "",
    accounts: key.accounts?.join(", ") ?? "",
    expiresAt: key.expiresAt ?? "",
    requestsPerMinute: String(key.requestsPerMinute ?? ""),
    maxConcurrent: String(key.maxConcurrent ?? ""),
    tokensPerDay: tightest("day", "tokens", key.tokensPerDay),
    tokensPerMonth: tightest("month", "tokens"),
    costPerDay: tightest("day", "cost"),
    costPerMonth: tightest("month", "cost"),
  };
}

/** Only what was edited is sent, so that a colleague's change to another setting stays. `null` removes a setting. */
export function changedSettings(before: FormValues, after: FormValues): Record<string, unknown> {
  const old = settingsOf(before);
  const changed = Object.entries(settingsOf(after)).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(old[name]),
  );
  const settings = Object.fromEntries(changed);
  // A day's tokens can be limited in either setting, and the form shows them as one.
  if ("tokensPerDay" in settings || "budgets" in settings) {
    const { tokensPerDay, budgets } = settingsOf(after);
    return { ...settings, tokensPerDay, budgets };
  }
  return settings;
}

/** The gateway names a setting as the config spells it, such as `budgets[1].cost`, which the form does not show. */
export function withLabels(message: string, values: FormValues): string {
  const budgets = BUDGET_FIELDS.filter((name) => values[name]);
  return message.replace(/^(\w+)(?:\[(\d+)\])?\S*/gm, (path, setting, index) => {
    const name = setting === "budgets" ? budgets[index] : setting;
    return Object.hasOwn(FIELDS, name) ? `"${FIELDS[name as keyof FormValues][0]}"` : path;
  });
}

function settingsOf(values: FormValues): Record<string, unknown> {
  const { tokensPerMonth, costPerDay, costPerMonth, models, accounts, ...plain } = values;
  const budgets = [
    costPerDay && { per: "day", cost: costPerDay },
    tokensPerMonth && { per: "month", tokens: tokensPerMonth },
    costPerMonth && { per: "month", cost: costPerMonth },
  ];
  const list = (items: readonly unknown[]): unknown[] | null => (items.some(Boolean) ? items.filter(Boolean) : null);
  return {
    ...Object.fromEntries(Object.entries(plain).map(([name, value]) => [name, value || null])),
    models: list(models.split(/\s*,\s*/)),
    accounts: list(accounts.split(/\s*,\s*/)),
    budgets: list(budgets),
  };
}
