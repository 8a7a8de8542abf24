import type { TurnSummary } from "@turnpike/core";

export function sampleTurn(changes: Partial<TurnSummary> = {}): TurnSummary {
  return {
    id: "req_1",
    call: "create",
    via: "http",
    clientId: "ci",
    team: undefined,
    accountId: "a",
    model: "small",
    startedAt: Date.now(),
    firstOutputMs: 12.5,
    waitedMs: 1,
    durationMs: 40,
    outcome: "completed",
    failure: undefined,
    attempts: [],
    tokens: { input: 10, cached: 4, output: 5, reasoning: 2, total: 15 },
    estimated: false,
    cost: 0.25,
    ...changes,
  };
}
