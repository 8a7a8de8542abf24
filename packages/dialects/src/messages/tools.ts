import type { FunctionTool, WebSearchTool } from "openai/resources/responses/responses";
import type { Unparsed } from "../json-writer.js";
import { refuseFields, type Settings } from "../request/build-request.js";
import type { Field } from "../request/field.js";
import { schemaForUpstream } from "../request/json-schema.js";
import type { CallNames } from "../request/names.js";

const CHOICES = { auto: "auto", none: "none", any: "required" } as const;

/** `tools` and `tool_choice`, as the Responses settings that stand for them. */
export function messagesTools(body: Field, names: CallNames): Settings {
  const tools: object[] = [];
  let searchName: string | undefined;
  for (const tool of body.get("tools")?.elements() ?? []) {
    const type = tool.get("type")?.name() ?? "custom";
    if (type === "custom") tools.push(functionTool(tool, names));
    else if (type.startsWith("web_search_")) {
      searchName = tool.need("name").name();
      tools.push(searchTool(tool));
    }
    // Every deferred tool is sent, so there is nothing left to search for.
    else if (!type.startsWith("tool_search_tool_")) {
      throw tool.need("type").unsupported("Only Claude knows that tool. Define it with an input_schema.");
    }
  }
  const choice = body.get("tool_choice");
  const forbidsParallel = choice?.get("disable_parallel_tool_use")?.boolean();
  return {
    tools,
    tool_choice: choice && toolChoice(choice, names, searchName),
    parallel_tool_calls: forbidsParallel === undefined ? undefined : !forbidsParallel,
    ...(searchName !== undefined && { include: ["web_search_call.action.sources"] }),
  };
}

function toolChoice(choice: Field, names: CallNames, searchName: string | undefined): string | object {
  const type = choice.need("type").oneOf("auto", "none", "any", "tool");
  if (type !== "tool") return CHOICES[type];
  const name = choice.need("name").name();
  return name === searchName ? { type: "web_search" } : { type: "function", name: names.toolForUpstream(name) };
}

function functionTool(tool: Field, names: CallNames): Unparsed<FunctionTool> {
  const { schema, canBeStrict } = schemaForUpstream(tool.need("input_schema").as("object"));
  return {
    type: "function",
    name: names.toolForUpstream(tool.need("name").name()),
    description: tool.get("description")?.as("string"),
    parameters: schema,
    // Anthropic's strict mode allows optional properties. The upstream's refuses such a schema.
    strict: (tool.get("strict")?.boolean() ?? false) && canBeStrict,
  };
}

/** `max_uses` is dropped: its counterpart, `max_tool_calls`, is refused on a ChatGPT login. */
function searchTool(tool: Field): Unparsed<WebSearchTool> {
  refuseFields(tool, { blocked_domains: "Use allowed_domains." });
  const allowed = tool.get("allowed_domains");
  return {
    type: "web_search",
    filters: allowed && !allowed.isEmpty ? { allowed_domains: allowed.as("array") } : undefined,
    user_location: tool.get("user_location")?.as("object"),
  };
}
