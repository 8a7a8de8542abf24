import type { PoolControl, UsageDimension, UsageStore } from "@turnpike/core";
import type { SeriesRange, TurnFilter } from "@turnpike/dashboard/api";
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { TimeSeries } from "./time-series.js";
import type { TurnLog } from "./turn-log.js";

export interface ApiSources {
  readonly pool: PoolControl;
  readonly usage: UsageStore;
  readonly turns: TurnLog;
  readonly series: Readonly<Record<SeriesRange, TimeSeries>>;
}

const DIMENSIONS: readonly UsageDimension[] = ["client", "team", "account", "model", "day", "month"];
const FILTERS: readonly TurnFilter[] = ["all", "running", "saved", "failed"];
const MAX_LISTED_TURNS = 500;

export function apiRoutes({ pool, usage, turns, series }: ApiSources): Hono {
  const api = new Hono();

  api.get("/accounts", (context) => context.json({ accounts: pool.status() }));

  api.post("/accounts/:id/:action", (context) => {
    const id = context.req.param("id");
    const action = oneOf("The action", context.req.param("action"), ["pause", "resume", "clear"]);
    const known = action === "clear" ? pool.clearCooldown(id) : pool.setPaused(id, action === "pause");
    if (!known) throw new HTTPException(404, { message: `There is no account "${id}".` });
    return context.json({ account: pool.status().find((account) => account.id === id) });
  });

  api.get("/turns", (context) => {
    const { show, search = "", limit } = context.req.query();
    return context.json(
      turns.list({ show: oneOf("show", show || "all", FILTERS), search, limit: count(limit || "100") }),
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
    const { by = "client", from, to } = context.req.query();
    const names = new Set(by.split(",").map((name) => name.trim()));
    const dimensions = [...names].filter(Boolean).map((name) => oneOf("by", name, DIMENSIONS));
    return context.json({ totals: await usage.totals({ by: dimensions, from: day("from", from), to: day("to", to) }) });
  });

  return api;
}

function oneOf<Choice extends string>(name: string, value: string, choices: readonly Choice[]): Choice {
  return choices.find((choice) => choice === value) ?? refuse(name, value, `one of ${choices.join(", ")}`);
}

function count(value: string): number {
  const limit = Number(value);
  const fits = Number.isInteger(limit) && limit >= 1 && limit <= MAX_LISTED_TURNS;
  return fits ? limit : refuse("limit", value, `a whole number from 1 to ${MAX_LISTED_TURNS}`);
}

function day(name: string, value: string | undefined): string | undefined {
  if (!value) return undefined;
  return new Date(value).toJSON()?.slice(0, 10) === value ? value : refuse(name, value, "a UTC day as YYYY-MM-DD");
}

function refuse(name: string, value: string, expected: string): never {
  throw new HTTPException(400, { message: `${name} must be ${expected}, not "${value}".` });
}
