import { modelOf, outputLimit, refuseFields, type Settings, unlessBlank } from "../request/build-request.js";
import type { Field } from "../request/field.js";
import { schemaForUpstream } from "../request/json-schema.js";
import type { CallNames } from "../request/names.js";
import { messagesTools } from "./tools.js";

const REFUSED = {
  mcp_servers: "Connect to the MCP server from the client, and send its tools.",
  thread: "Send the whole conversation, without a thread.",
  compaction: "Ask the model for a summary.",
  container: "Code execution is not available here.",
};
/** The largest thinking budget, in tokens, that each effort stands for. Anything more is `high`. */
const BUDGETS: readonly (readonly [tokens: number, effort: string])[] = [
  [1024, "low"],
  [8192, "medium"],
];

/**
 * All of a Messages request but its messages. What is not read here is dropped: `top_k`, and what is meant for
 * Anthropic's own service, such as `metadata`, `safeguards` and `context_management`.
 */
export function messagesSettings(body: Field, names: CallNames, generates: boolean): Settings {
  refuseFields(body, REFUSED);
  return {
    model: modelOf(body),
    ...messagesTools(body, names),
    max_output_tokens: generates ? outputLimit(body.need("max_tokens")) : undefined,
    reasoning: reasoningOf(body),
    text: unlessBlank({ format: formatOf(outputFormatOf(body)) }),
    temperature: body.get("temperature")?.as("number"),
    top_p: body.get("top_p")?.as("number"),
  };
}

/** The beta had it as `output_format`. */
export function outputFormatOf(body: Field): Field | undefined {
  return body.get("output_config")?.get("format") ?? body.get("output_format");
}

/** Claude Code names its session inside `metadata.user_id`, for proxies that drop its header. */
export function sessionOf(body: Field): string | undefined {
  const user = body.get("metadata")?.get("user_id")?.name();
  return user && /(?:"session_id":\s*"|_session_)([\w-]+)/.exec(user)?.[1];
}

function reasoningOf(body: Field): object | undefined {
  const thinking = body.get("thinking");
  const thinks = thinking !== undefined && thinking.need("type").name() !== "disabled";
  const budget = thinks ? thinking.get("budget_tokens")?.count() : undefined;
  const fromBudget = budget && (BUDGETS.find(([tokens]) => budget <= tokens)?.[1] ?? "high");
  return unlessBlank({
    effort: statedEffort(body) ?? (fromBudget || undefined),
    summary: thinks && thinking.get("display")?.name() !== "omitted" ? "auto" : undefined,
  });
}

/** A `system` message may change the effort from there on. */
function statedEffort(body: Field): string | undefined {
  let config = body.get("output_config");
  for (const message of body.need("messages").elements()) {
    const own = message.get("output_config");
    if (own?.get("effort")) config = own;
  }
  return config?.get("effort")?.name();
}

function formatOf(format: Field | undefined): object | undefined {
  if (!format) return undefined;
  const type = format.need("type").oneOf("json_schema");
  const { schema, canBeStrict } = schemaForUpstream(format.need("schema").as("object"));
  return { type, name: "output", schema, strict: canBeStrict };
}
