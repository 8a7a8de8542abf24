import type { UsageDimension } from "@turnpike/core";
import type { AccountList, AccountView, SeriesRange, TurnFilter, Usage } from "@turnpike/dashboard/api";
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { conditionOf } from "../health.js";
import { usageCsv } from "../reports/usage-csv.js";
import type { AdminOptions } from "./create-admin.js";
import type { TimeSeries } from "./time-series.js";
import type { TurnLog } from "./turn-log.js";

export interface ApiSources extends AdminOptions {
  readonly turns: TurnLog;
  readonly series: Readonly<Record<SeriesRange, TimeSeries>>;
}

const DIMENSIONS: readonly UsageDimension[] = ["client", "team", "account", "model", "day", "month"];
const FILTERS: readonly TurnFilter[] = ["all", "running", "saved", "failed", "refused"];
const MAX_LISTED_TURNS = 500;
const MAX_OFFSET = 1_000_000;

export function apiRoutes({ pool, health, fallenBackToSse, usage, describePrices, turns, series }: ApiSources): Hono {
  const api = new Hono();
  const viewAccounts = (): AccountView[] => {
    const onSse = new Set(fallenBackToSse?.());
    return pool.status().map((each) => ({ ...each, condition: conditionOf(each), socketsBlocked: onSse.has(each.id) }));
  };

  api.get("/health", (context) => context.json(health(pool.status())));

  api.get("/accounts", (context) => {
    const accounts = viewAccounts();
    return context.json({ accounts, health: health(accounts) } satisfies AccountList);
  });

  api.post("/accounts/:id/:action", (context) => {
    const id = context.req.param("id");
    const action = oneOf("The action", context.req.param("action"), ["pause", "resume", "clear"]);
    const known = action === "clear" ? pool.clearCooldown(id) : pool.setPaused(id, action === "pause");
    if (!known) throw new HTTPException(404, { message: `There is no account "${id}".` });
    return context.json({ account: viewAccounts().find((account) => account.id === id) });
  });

  api.get("/turns", (context) => {
    const { show, search = "", ids, offset, limit } = context.req.query();
    return context.json(
      turns.list({
        show: oneOf("show", show || "all", FILTERS),
        search,
        ids: ids?.split(","),
        offset: count("offset", offset || "0", 0, MAX_OFFSET),
        limit: count("limit", limit || "100", 1, MAX_LISTED_TURNS),
      }),
    );
  });

  api.get("/turns/:id", (context) => {
    const turn = turns.find(context.req.param("id"));
    if (turn) return context.json({ turn });
    throw new HTTPException(404, { message: "This gateway does not hold that turn. Search the logs for its id." });
  });

  api.get("/series", (context) => {
    const range = oneOf("range", context.req.query("range") || "5m", Object.keys(series) as SeriesRange[]);
    return context.json(series[range].read());
  });

  api.get("/usage", async (context) => {
    const { by = "client", from, to, format } = context.req.query();
    const names = new Set(by.split(",").map((name) => name.trim()));
    const dimensions = [...names].filter(Boolean).map((name) => oneOf("by", name, DIMENSIONS));
    const query = { by: dimensions, from: day("from", from), to: day("to", to) };
    if (query.from && query.to && query.from > query.to) refuse("from", query.from, `on or before ${query.to}`);
    const isCsv = oneOf("format", format || "json", ["json", "csv"]) === "csv";
    const totals = await usage.totals(query);
    // Without the byte order mark, Excel garbles names that are not ASCII.
    if (isCsv)
      return context.body(`\uFEFF${usageCsv(dimensions, totals)}`, 200, { "content-type": "text/csv; charset=utf-8" });
    return context.json({ totals, prices: describePrices?.() } satisfies Usage);
  });

  return api;
}

function oneOf<Choice extends string>(name: string, value: string, choices: readonly Choice[]): Choice {
  return choices.find((choice) => choice === value) ?? refuse(name, value, `one of ${choices.join(", ")}`);
}

function count(name: string, value: string, least: number, most: number): number {
  const number = Number(value);
  const fits = Number.isInteger(number) && number >= least && number <= most;
  return fits ? number : refuse(name, value, `a whole number from ${least} to ${most}`);
}

function day(name: string, value: string | undefined): string | undefined {
  if (!value) return undefined;
  return new Date(value).toJSON()?.slice(0, 10) === value ? value : refuse(name, value, "a UTC day as YYYY-MM-DD");
}

function refuse(name: string, value: string, expected: string): never {
  throw new HTTPException(400, { message: `${name} must be ${expected}, not "${value}".` });
}
