import { randomInt } from "node:crypto";
import { type Answer, errors, faults, type MockAccount, type RequestRecord } from "@turnpike/testkit";

const QUOTA_WINDOW_MS = 5 * 60_000;

/** Each strikes about one request in a hundred. */
const MISHAPS = [
  faults.reset(),
  faults.reset("preamble"),
  faults.close("created"),
  faults.reset("firstDelta"),
  faults.hold(1500),
  faults.error(errors.serverError()),
  faults.error(errors.overloaded()),
  faults.error(errors.rateLimited(5)),
  faults.error(errors.contextTooLong()),
];

/** Makes a mock account act like a busy model: it thinks, talks, calls tools, uses up a quota and sometimes fails. */
export function actBusy(account: MockAccount, percentPerTurn: number): void {
  let usedPercent = randomInt(10, 60);
  let resetsAt = Date.now() + randomInt(QUOTA_WINDOW_MS / 2, QUOTA_WINDOW_MS);
  account.set({ respond: answer }).always(() => {
    if (Date.now() >= resetsAt) [usedPercent, resetsAt] = [0, Date.now() + QUOTA_WINDOW_MS];
    const resetSeconds = Math.ceil(resetsAt / 1000);
    if (usedPercent >= 100) return faults.error(errors.spent({ resetsAt: resetSeconds }));
    usedPercent = Math.min(100, usedPercent + percentPerTurn);
    const quota = faults.headers({
      "x-codex-primary-used-percent": usedPercent.toFixed(1),
      "x-codex-primary-window-minutes": String(QUOTA_WINDOW_MS / 60_000),
      "x-codex-primary-reset-at": String(resetSeconds),
    });
    return [quota, faults.hold(randomInt(80, 500)), MISHAPS[randomInt(100)] ?? []].flat();
  });
}

function answer({ context }: RequestRecord): Answer {
  const count = randomInt(10, 80);
  const input = 2000 + 600 * context.length;
  return {
    deltas: { count, bytes: 24 },
    paceMs: 20,
    toolCalls: randomInt(3) === 0 ? [] : [{ name: "read_file", arguments: { path: "README.md" } }],
    usage: { input, cached: context.length > 1 ? input - 1200 : 0, output: 6 * count },
  };
}
