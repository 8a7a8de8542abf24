import { inputItems } from "../items.js";
import { isObject } from "../json.js";
import type { MockAccount } from "./account.js";
import { badRequest, Refusal } from "./errors.js";
import { detail } from "./flavors.js";
import type { RequestRecord } from "./records.js";
import type { AccountSettings } from "./settings.js";

const PARAMETERS = new Set(
  `access_programs background background_options client_metadata context_management conversation image include input
  instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls previous_response_id prompt
  prompt_cache_key prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier storage_routing
  store stream stream_options temperature text tool_choice tools top_logprobs top_p truncation user`.split(/\s+/),
);
const REFUSED_BY_CODEX = new Set(
  `background conversation max_output_tokens metadata prompt_cache_retention safety_identifier temperature top_p
  truncation user`.split(/\s+/),
);

/** Throws a `Refusal` for a body that the real upstream would not take. */
export function checkBody(request: RequestRecord, account: MockAccount): void {
  const { body } = request;
  const { settings, flavor } = account;
  for (const name of Object.keys(body)) {
    if (!accepts(name, request, settings)) throw new Refusal(flavor.unknownParameter(name));
  }
  checkModel(body.model, account);
  const input = inputItems(body.input);
  if (!Array.isArray(input) || !input.every(isObject)) {
    throw badRequest("invalid_type", "'input' must be a string or a list of items.", "input");
  }
  if (request.kind !== "create") return;
  if (settings.flavor === "codex") checkCodexBody(request, settings);
  if (!settings.streaming && (body.stream === true || request.transport === "websocket")) {
    throw badRequest("unsupported_value", "Your organization must be verified to stream this model.", "stream");
  }
}

export function checkModel(model: unknown, { settings: { models }, flavor }: MockAccount): void {
  if (typeof model !== "string") {
    throw badRequest("missing_required_parameter", "Missing required parameter: 'model'.", "model");
  }
  if (models && !models.includes(model)) throw new Refusal(flavor.noSuchModel(model));
}

function accepts(name: string, { transport }: RequestRecord, settings: AccountSettings): boolean {
  if (settings.refuseParameters.includes(name)) return false;
  if (settings.allowParameters.includes(name) || settings.flavor === "local") return true;
  const onSocket = transport === "websocket";
  if (name === "type") return onSocket;
  if (name === "generate") return onSocket && settings.prewarm;
  if (name === "stream_id") return onSocket && settings.lanes;
  if (name === "background" && onSocket) return false;
  if (settings.flavor !== "codex") return PARAMETERS.has(name);
  if (name === "previous_response_id") return onSocket;
  return PARAMETERS.has(name) && !REFUSED_BY_CODEX.has(name);
}

function checkCodexBody({ body, transport }: RequestRecord, settings: AccountSettings): void {
  const refuse = (message: string): Refusal => new Refusal(detail(400, message));
  if (settings.requireInstructions && typeof body.instructions !== "string") throw refuse("Instructions are required");
  if (body.store !== false) throw refuse("Store must be set to false");
  if (transport === "sse" && body.stream !== true) throw refuse("Stream must be set to true");
  if (!Array.isArray(body.input)) throw refuse("Input must be a list");
  if (body.input.some((item) => item.role === "system")) throw refuse("System messages are not allowed");
}
