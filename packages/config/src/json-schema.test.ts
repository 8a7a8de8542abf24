import { readFileSync, writeFileSync } from "node:fs";
import * as Schema from "effect/Schema";
import { expect, it } from "vitest";
import { ConfigSchema } from "./config-schema.js";

const FILE = new URL("../../../turnpike.schema.json", import.meta.url);

// To write it anew: UPDATE_SCHEMA=1 npx vitest run json-schema && npx biome format --write turnpike.schema.json
it("keeps turnpike.schema.json the same as the config's schema", () => {
  const { schema } = Schema.toJsonSchemaDocument(ConfigSchema, { onExcessProperty: "error" });
  const current = { $schema: "https://json-schema.org/draft/2020-12/schema", title: "Turnpike config", ...schema };
  if (process.env.UPDATE_SCHEMA) writeFileSync(FILE, JSON.stringify(current));
  expect(JSON.parse(readFileSync(FILE, "utf8"))).toEqual(current);
});

it("describes each key for an editor", () => {
  const { properties } = JSON.parse(readFileSync(FILE, "utf8"));
  const keys = Object.entries({
    ...properties,
    ...properties.accounts.items.properties,
    ...properties.limits.properties,
  });
  expect(keys.filter(([, schema]) => !JSON.stringify(schema).includes('"description"'))).toEqual([]);
});
