import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { accountStatus, completed, failed, play, poolOf, saved, serve } from "../../test/fixtures.js";
import { createMetrics } from "../index.js";

const spent = accountStatus("a", {
  state: "spent",
  cause: "spent",
  inFlight: 2,
  quota: [{ name: "primary", usedPercent: 100, resetsAt: 1_900_000_000_000 }],
});
const repoFile = (path) => readFileSync(new URL(`../../../../${path}`, import.meta.url), "utf8");

async function start({ pool = poolOf(spent), gauges = () => ({ canServe: 1 }) } = {}) {
  const { observer, handle } = createMetrics({ pool, gauges });
  const origin = await serve(handle);
  return { observer, origin, scrape: async () => (await (await fetch(origin)).text()).split("\n") };
}

describe("createMetrics", () => {
  it("counts turns, saves, attempts, tokens and times", async () => {
    const { observer, scrape } = await start();
    play(observer, completed({ firstOutputMs: 250, cost: undefined }), saved({ firstOutputMs: 251 }), failed());
    expect(await scrape()).toEqual(
      expect.arrayContaining([
        'turnpike_turns_total{outcome="completed",via="http"} 2',
        'turnpike_turns_total{outcome="failed",via="http"} 1',
        'turnpike_turns_total{outcome="cancelled",via="websocket"} 0',
        "turnpike_saved_turns_total 1",
        "turnpike_unpriced_turns_total 1",
        "turnpike_cost_total 0.5",
        'turnpike_turn_failures_total{blame="upstream",reason="overloaded"} 1',
        'turnpike_attempts_total{account="a",reason="overloaded"} 2',
        'turnpike_attempts_total{account="b",reason="none"} 1',
        'turnpike_sends_total{socket="reused",body="delta"} 1',
        'turnpike_tokens_total{account="b",kind="cached"} 4',
        'turnpike_first_output_seconds_bucket{le="0.25"} 1',
        'turnpike_first_output_seconds_bucket{le="+Inf"} 2',
        "turnpike_first_output_seconds_sum 0.501",
      ]),
    );
  });

  it("shows each account as it is at the scrape, and the host's gauges", async () => {
    const pool = poolOf({ ...spent }, accountStatus('say "b"\n'));
    const { scrape } = await start({ pool, gauges: () => ({ historyBytes: 7 }) });
    expect(await scrape()).toEqual(
      expect.arrayContaining([
        'turnpike_account_state{account="a",state="spent",cause="spent"} 1',
        'turnpike_account_state{account="say \\"b\\"\\n",state="ready",cause="none"} 1',
        'turnpike_account_running_turns{account="a"} 2',
        'turnpike_account_quota_used_ratio{account="a",window="primary"} 1',
        'turnpike_account_quota_reset_timestamp_seconds{account="a",window="primary"} 1900000000',
        "turnpike_history_bytes 7",
      ]),
    );
    pool.clearCooldown("a");
    expect((await scrape()).join()).not.toContain('state="spent"');
  });

  it("neither grows with the names that clients choose, nor shows them", async () => {
    const { observer, scrape } = await start();
    play(observer, saved());
    const { length } = await scrape();
    for (let n = 0; n < 500; n++) play(observer, saved({ model: `MARK${n}`, clientId: `MARK${n}`, team: `MARK${n}` }));
    const lines = await scrape();
    expect(lines).toHaveLength(length);
    expect(lines.join()).not.toContain("MARK");
  });

  it("answers 500, without the error's text, when a gauge throws", async () => {
    const { origin } = await start({ gauges: () => JSON.parse("SECRET") });
    const response = await fetch(origin);
    expect(response.status).toBe(500);
    expect(await response.text()).not.toContain("SECRET");
  });

  it("has every metric and label that the alert rules name", async () => {
    const { observer, scrape } = await start();
    play(observer, saved(), failed());
    const samples = await scrape();
    const rules = parse(repoFile("deploy/alerts.yml")).groups.flatMap((group) => group.rules);
    const selectors = rules.flatMap(({ expr }) => [...expr.matchAll(/(turnpike_\w+)(?:\{(.*?)\})?/g)]);
    expect(selectors.length).toBeGreaterThan(8);
    for (const [, name, matchers = ""] of selectors) {
      const sample = samples.find((line) => line.split(/[{ ]/)[0] === name);
      expect(sample, name).toBeDefined();
      for (const [, label] of matchers.matchAll(/(\w+)[=!]/g)) expect(sample).toContain(`${label}="`);
    }
  });

  it("has no metric that the manual leaves out", async () => {
    const names = (await (await start()).scrape()).flatMap((line) => /^# TYPE (\w+)/.exec(line)?.[1] ?? []);
    expect(names).toContain("turnpike_turns_total");
    expect(names.filter((name) => !repoFile("docs/observability.md").includes(`\`${name}\``))).toEqual([]);
  });
});
