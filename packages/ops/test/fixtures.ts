import { once } from "node:events";
import { createServer } from "node:http";
import { createTurn, summarizeAttempt, summarizeFailure, TurnFailure, TurnRequest } from "@turnpike/core";
import { onTestFinished } from "vitest";

/** Serves a listener on loopback until the test ends, and gives its origin. */
export async function serve(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export const accountStatus = (id, changes = {}) => ({
  id,
  kind: "openai",
  priority: 0,
  state: "ready",
  inFlight: 0,
  quota: [],
  spentModels: [],
  ...changes,
});

export function poolOf(...accounts) {
  const change = (id, changes) => {
    const account = accounts.find((each) => each.id === id);
    return Boolean(account && Object.assign(account, changes));
  };
  return {
    status: () => accounts,
    setPaused: (id, paused) => change(id, { state: paused ? "paused" : "ready" }),
    clearCooldown: (id) => change(id, { state: "ready", cause: undefined }),
  };
}

export const overloaded = new TurnFailure({
  blame: "upstream",
  phase: "response",
  reason: "overloaded",
  status: 503,
  message: "The upstream is overloaded.",
});

export const newTurn = ({ model = "small", ...options } = {}) =>
  createTurn({ request: TurnRequest.of({ model, input: "SECRET-PROMPT" }), client: { id: "ci" }, ...options });

/** A turn that has just ended, after 300 ms on account `a`. */
export function completed(changes = {}) {
  const startedAt = Date.now() - 300;
  return {
    id: "req_1",
    call: "create",
    via: "http",
    clientId: "ci",
    accountId: "a",
    model: "small",
    startedAt,
    firstOutputMs: 200,
    waitedMs: 0,
    durationMs: 300,
    outcome: "completed",
    attempts: [{ accountId: "a", startedAt, outputAt: startedAt + 200, endedAt: startedAt + 300 }],
    tokens: { input: 10, cached: 4, output: 5, reasoning: 2, total: 15 },
    estimated: false,
    cost: 0.5,
    ...changes,
  };
}

/** A turn that failed on `a` after 100 ms, and completed on `b`. */
export function saved(changes = {}) {
  const turn = completed({ accountId: "b", ...changes });
  const { startedAt } = turn;
  const attempts = [
    { accountId: "a", startedAt, endedAt: startedAt + 100, failure: overloaded },
    { ...turn.attempts[0], accountId: "b", startedAt: startedAt + 100, socket: "reused", body: "delta" },
  ];
  return { ...turn, attempts: attempts.map(summarizeAttempt) };
}

export function failed(changes = {}) {
  const turn = saved();
  const tokens = { input: 0, cached: 0, output: 0, reasoning: 0, total: 0 };
  const unanswered = { tokens, cost: undefined, firstOutputMs: undefined, attempts: turn.attempts.slice(0, 1) };
  return { ...turn, ...unanswered, outcome: "failed", failure: summarizeFailure(overloaded), ...changes };
}

/** Tells an observer of whole turns. */
export function play(observer, ...summaries) {
  for (const summary of summaries) {
    const turn = newTurn();
    observer.started?.(turn);
    observer.ended(summary, turn);
  }
}
