import type { JsonTree } from "@turnpike/core";

type Schema = Record<string, unknown>;

/** A larger one is no tool's, and is not worth parsing. */
const MAX_PARSED_BYTES = 1024 * 1024;
/** Look-around and Unicode classes, which the upstream's regular expressions lack. */
const UNSUPPORTED_PATTERN = /\(\?<?[=!]|\\[pP]\{/;
const HOLDS_NAMED_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];
const HOLDS_SCHEMAS = [
  "items",
  "prefixItems",
  "anyOf",
  "oneOf",
  "allOf",
  "not",
  "additionalProperties",
  "propertyNames",
];

export interface UpstreamSchema {
  readonly schema: JsonTree | Schema;
  /** Whether it meets the demands of `strict`: no object has an optional property, or room for unlisted ones. */
  readonly canBeStrict: boolean;
}

/** A client's JSON Schema, mended where the upstream would refuse every turn that has it. A sound one keeps its bytes. */
export function schemaForUpstream(given: JsonTree | undefined): UpstreamSchema {
  if (given && given.byteLength > MAX_PARSED_BYTES) return { schema: given, canBeStrict: false };
  const root = (given?.parse() ?? {}) as Schema;
  let isMended = root.$ref === undefined && (root.type ?? "object") === "object" && !(root.type && root.properties);
  if (isMended) Object.assign(root, { type: "object", properties: root.properties ?? {} });
  let canBeStrict = true;
  visit(root, (schema) => {
    isMended = mend(schema) || isMended;
    canBeStrict &&= !hasType(schema, "object") || isClosed(schema);
  });
  return { schema: isMended || !given ? root : given, canBeStrict };
}

/** Returns whether it changed anything. */
function mend(schema: Schema): boolean {
  const hasBadPattern = typeof schema.pattern === "string" && UNSUPPORTED_PATTERN.test(schema.pattern);
  if (hasBadPattern) schema.pattern = undefined;
  const lacksItems = hasType(schema, "array") && schema.items === undefined;
  if (lacksItems) schema.items = {};
  return hasBadPattern || lacksItems;
}

function isClosed({ properties, required, additionalProperties }: Schema): boolean {
  const requiredNames = new Set(Array.isArray(required) ? required : []);
  return additionalProperties === false && Object.keys(properties ?? {}).every((name) => requiredNames.has(name));
}

function hasType({ type }: Schema, name: string): boolean {
  return type === name || (Array.isArray(type) && type.includes(name));
}

/** Goes only where schemas are, so that a property or a default that is named `pattern` is left alone. */
function visit(value: unknown, act: (schema: Schema) => void): void {
  if (typeof value !== "object" || value === null) return;
  if (Array.isArray(value)) {
    for (const element of value) visit(element, act);
    return;
  }
  const schema = value as Schema;
  act(schema);
  for (const keyword of HOLDS_SCHEMAS) visit(schema[keyword], act);
  for (const keyword of HOLDS_NAMED_SCHEMAS) if (schema[keyword]) visit(Object.values(schema[keyword]), act);
}
