// cap-plugin.ts
import * as Schema from "effect/Schema";
import { definePlugin } from "turnpike";
import { capOutput } from "./cap-output.js";

export default definePlugin({
  name: "cap-output",
  options: Schema.toStandardSchemaV1(Schema.Struct({ limit: Schema.Int })),
  setup: ({ limit }) => ({ policy: capOutput(limit) }),
});
