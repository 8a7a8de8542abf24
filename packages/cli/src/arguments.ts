import type { UsageDimension } from "@turnpike/core";
import { InvalidArgumentError } from "commander";

const DIMENSIONS: readonly UsageDimension[] = ["client", "team", "account", "model", "day", "month"];

/** A list with commas, from an option that may also be repeated. */
export function collect(text: string, earlier: readonly string[] = []): string[] {
  const names = text.match(/[^\s,]+/g);
  if (names) return [...earlier, ...names];
  throw new InvalidArgumentError("Give at least one name, or leave the option out.");
}

export function parseDimensions(text: string): UsageDimension[] {
  const names = [...new Set(collect(text.toLowerCase()))] as UsageDimension[];
  if (names.every((name) => DIMENSIONS.includes(name))) return names;
  throw new InvalidArgumentError(`Use any of: ${DIMENSIONS.join(", ")}.`);
}

export function parseDay(text: string): string {
  if (new Date(text).toJSON()?.slice(0, 10) === text) return text;
  throw new InvalidArgumentError("Write a day that exists, as YYYY-MM-DD.");
}

/** Gives the form that the config has, so that one schema checks both. */
export function parseBudget(text: string, earlier: readonly object[] = []): object[] {
  const [, unit, amount, per] = /^(tokens|cost)=(.+)\/(day|month)$/i.exec(text) ?? [];
  if (unit && per) return [...earlier, { per: per.toLowerCase(), [unit.toLowerCase()]: amount }];
  throw new InvalidArgumentError("Write it as tokens=5M/month or cost=20/day.");
}
