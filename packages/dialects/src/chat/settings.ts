import { outputLimit, refuseFields, type Settings, unlessBlank } from "../request/build-request.js";
import type { Field } from "../request/field.js";
import { type CallNames, shortened } from "../request/names.js";
import type { ChatReply } from "./completion-parts.js";
import { chatToolChoice, chatTools } from "./tools.js";

const NO_AUDIO = "Audio is not supported: ask for text.";
const NO_STATE = "Send the whole conversation in messages.";
const REFUSED = {
  audio: NO_AUDIO,
  logit_bias: "Leave it out.",
  moderation: "Leave it out.",
  previous_response_id: NO_STATE,
  conversation: NO_STATE,
};

/** All of a Chat request but its messages. What is not read here, such as `seed` and the penalties, is dropped. */
export function chatSettings(body: Field, names: CallNames, { model, usesFunctions }: ChatReply): Settings {
  refuseUnsupported(body);
  // Not OpenAI's, but what clients of other gateways send.
  const reasoning = body.get("reasoning");
  const effort = body.get("reasoning_effort") ?? reasoning?.get("effort");
  return {
    model,
    tools: chatTools(body, names),
    tool_choice: chatToolChoice(body.get("tool_choice") ?? body.get("function_call"), names),
    parallel_tool_calls: usesFunctions ? false : body.get("parallel_tool_calls")?.boolean(),
    max_output_tokens: outputLimit(body.get("max_completion_tokens") ?? body.get("max_tokens")),
    reasoning: unlessBlank({ effort: effort?.name(), summary: reasoning?.get("summary")?.name() }),
    text: unlessBlank({ format: formatOf(body.get("response_format")), verbosity: body.get("verbosity")?.name() }),
    temperature: body.get("temperature")?.as("number"),
    top_p: body.get("top_p")?.as("number"),
    metadata: body.get("metadata")?.as("object"),
    service_tier: body.get("service_tier")?.name(),
    prompt_cache_retention: body.get("prompt_cache_retention")?.name(),
    prompt_cache_key: shortText(body.get("prompt_cache_key")),
    safety_identifier: shortText(body.get("safety_identifier")),
    user: shortText(body.get("user")),
  };
}

function refuseUnsupported(body: Field): void {
  refuseFields(body, REFUSED);
  const choices = body.get("n");
  if (choices && choices.count() !== 1) throw choices.unsupported("It must be 1: send one request for each choice.");
  const logprobs = body.get("logprobs");
  if (logprobs?.boolean()) throw logprobs.unsupported("Leave it out, or call /v1/responses.");
  const modalities = body.get("modalities");
  for (const each of modalities?.elements() ?? []) if (each.name() !== "text") throw modalities?.unsupported(NO_AUDIO);
}

function formatOf(format: Field | undefined): object | undefined {
  const type = format?.need("type").oneOf("text", "json_object", "json_schema");
  if (!format || type !== "json_schema") return type && { type };
  const given = format.need("json_schema");
  return {
    type,
    name: given.get("name")?.name() ?? "output",
    description: given.get("description")?.as("string"),
    schema: given.need("schema").as("object"),
    strict: given.get("strict")?.boolean() ?? false,
  };
}

function shortText(field: Field | undefined): string | undefined {
  return field && !field.isEmpty ? shortened(field.name()) : undefined;
}
