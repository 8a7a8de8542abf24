import { readFileSync } from "node:fs";
import { parseConfig } from "@turnpike/config";
import { DEFAULT_LIMITS, DEFAULT_POOL, DEFAULT_TIMEOUTS } from "@turnpike/core";
import { DEFAULT_RETENTION_DAYS } from "@turnpike/stores";
import { expect, it } from "vitest";

const read = (file) => readFileSync(new URL(`../${file}`, import.meta.url), "utf8");
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
const withoutUnits = (settings) =>
  Object.fromEntries(Object.entries(settings).map(([key, value]) => [key.replace(/(Ms|Bytes)$/, ""), value]));

const REAL = {
  timeouts: withoutUnits(DEFAULT_TIMEOUTS),
  limits: withoutUnits(DEFAULT_LIMITS),
  pool: withoutUnits(DEFAULT_POOL),
  usage: { retention: DEFAULT_RETENTION_DAYS * 86_400_000 },
};

const inSchema = (section, key) =>
  /Default: (\w+)\./.exec(
    JSON.stringify(JSON.parse(read("turnpike.schema.json")).properties[section].properties[key]),
  )?.[1];
const inTableOf = (page) => (section, key) =>
  new RegExp(`^\\| \`(?:${section}\\.)?${key}\` +\\| \`(\\w+)\``, "m").exec(read(page))?.[1];

it.each([
  ["turnpike.schema.json", inSchema, Object.keys(REAL)],
  ["docs/configuration.md", inTableOf("docs/configuration.md"), ["timeouts", "pool", "usage"]],
  ["docs/limits.md", inTableOf("docs/limits.md"), ["limits"]],
])("%s states the defaults that are in force", (_, stated, sections) => {
  for (const section of sections) {
    const input = {
      accounts: [{ id: "a", kind: "openai", apiKey: "unused" }],
      [section]: mapValues(REAL[section], (_value, key) => stated(section, key)),
    };
    expect(parseConfig(input, "/")[section]).toEqual(REAL[section]);
  }
});
