import * as Schema from "effect/Schema";
import { ConfigSchema } from "./config-schema.js";

/** The config file's JSON Schema, for editors. It knows keys and types; `turnpike check` knows the rest. */
export function configJsonSchema(): object {
  const { schema } = Schema.toJsonSchemaDocument(ConfigSchema, { onExcessProperty: "error" });
  return { $schema: "https://json-schema.org/draft/2020-12/schema", title: "Turnpike config", ...schema };
}
