import type { CustomTool, FunctionTool, WebSearchTool } from "openai/resources/responses/responses";
import type { Unparsed } from "../json-writer.js";
import type { Field } from "../request/field.js";
import { schemaForUpstream } from "../request/json-schema.js";
import type { CallNames } from "../request/names.js";

/** `tools`, the older `functions`, and `web_search_options`, as Responses tools. */
export function chatTools(body: Field, names: CallNames): object[] {
  const tools: object[] = [];
  for (const tool of body.get("tools")?.elements() ?? []) {
    const type = tool.need("type").oneOf("function", "custom");
    const definition = definitionIn(tool, type);
    tools.push(type === "function" ? functionTool(definition, names) : customTool(definition, names));
  }
  for (const definition of body.get("functions")?.elements() ?? []) tools.push(functionTool(definition, names));
  const search = body.get("web_search_options");
  if (search) tools.push(searchTool(search));
  return tools;
}

/** Takes `tool_choice`, or the older `function_call`. */
export function chatToolChoice(choice: Field | undefined, names: CallNames): string | object | undefined {
  if (!choice || choice.isString) return choice?.oneOf("auto", "none", "required");
  if (choice.get("type")?.name() !== "allowed_tools") return namedTool(choice, names);
  const allowed = definitionIn(choice, "allowed_tools");
  const tools = Array.from(allowed.need("tools").elements(), (tool) => namedTool(tool, names));
  return { type: "allowed_tools", mode: allowed.need("mode").oneOf("auto", "required"), tools };
}

function namedTool(tool: Field, names: CallNames): object {
  const type = tool.get("type")?.oneOf("function", "custom") ?? "function";
  return { type, name: names.toolForUpstream(definitionIn(tool, type).need("name").name()) };
}

/** Chat nests a definition under its type's name. Some clients send it flat, as Responses has it. */
function definitionIn(holder: Field, type: string): Field {
  return holder.get(type) ?? holder;
}

function functionTool(definition: Field, names: CallNames): Unparsed<FunctionTool> {
  return {
    type: "function",
    name: names.toolForUpstream(definition.need("name").name()),
    description: definition.get("description")?.as("string"),
    parameters: schemaForUpstream(definition.get("parameters")?.as("object")).schema,
    // Left out, it means off in Chat and on in Responses, where the model then fills in every optional argument.
    strict: definition.get("strict")?.boolean() ?? false,
  };
}

function customTool(definition: Field, names: CallNames): Unparsed<CustomTool> {
  const format = definition.get("format");
  const grammar = format?.need("type").oneOf("text", "grammar") === "grammar" && definitionIn(format, "grammar");
  return {
    type: "custom",
    name: names.toolForUpstream(definition.need("name").name()),
    description: definition.get("description")?.as("string"),
    format: grammar
      ? {
          type: "grammar",
          syntax: grammar.need("syntax").as("string"),
          definition: grammar.need("definition").as("string"),
        }
      : undefined,
  };
}

function searchTool(options: Field): Unparsed<WebSearchTool> {
  const place = options.get("user_location")?.get("approximate");
  const [city, country, region, timezone] = ["city", "country", "region", "timezone"].map((name) =>
    place?.get(name)?.name(),
  );
  return {
    type: "web_search",
    search_context_size: options.get("search_context_size")?.as("string"),
    user_location: place && { type: "approximate", city, country, region, timezone },
  };
}
