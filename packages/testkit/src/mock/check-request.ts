import { inputItems } from "../items.js";
import { isObject, type Json } from "../json.js";
import type { MockAccount } from "./account.js";
import { badRequest, errors, Refusal } from "./errors.js";
import type { RequestRecord } from "./records.js";
import type { AccountSettings } from "./settings.js";

const PARAMETERS = new Set(
  `access_programs background background_options client_metadata context_management conversation image include input
  instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls previous_response_id prompt
  prompt_cache_key prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier storage_routing
  store stream stream_options temperature text tool_choice tools top_logprobs top_p truncation user`.split(/\s+/),
);
const REFUSED_BY_CODEX = new Set(
  "temperature top_p truncation user metadata safety_identifier prompt_cache_retention max_output_tokens".split(" "),
);

/** Throws a `Refusal` for a body that the real upstream would not take. */
export function checkBody(request: RequestRecord, settings: AccountSettings): void {
  const { body } = request;
  for (const name of Object.keys(body)) {
    if (settings.allowParameters.includes(name) || accepts(name, request, settings)) continue;
    throw badRequest("unknown_parameter", `Unknown parameter: '${name}'.`, name);
  }
  checkModel(body.model, settings);
  const input = inputItems(body.input);
  if (!Array.isArray(input) || !input.every(isObject)) {
    throw badRequest("invalid_type", "'input' must be a string or a list of items.", "input");
  }
  if (settings.flavor === "codex" && request.kind === "create") checkCodexBody(request);
}

function accepts(name: string, { transport }: RequestRecord, settings: AccountSettings): boolean {
  const onSocket = transport === "websocket";
  if (name === "type") return onSocket;
  if (name === "generate") return onSocket && settings.prewarm;
  if (name === "stream_id") return onSocket && settings.lanes;
  if (name === "background") return !onSocket;
  if (settings.flavor !== "codex") return PARAMETERS.has(name);
  if (name === "previous_response_id") return onSocket;
  return PARAMETERS.has(name) && !REFUSED_BY_CODEX.has(name);
}

function checkModel(model: unknown, { models, flavor }: AccountSettings): void {
  if (typeof model !== "string") {
    throw badRequest("missing_required_parameter", "Missing required parameter: 'model'.", "model");
  }
  if (!models || models.includes(model)) return;
  if (flavor === "codex") {
    throw badRequest(null, `The '${model}' model is not supported when using Codex with a ChatGPT account.`);
  }
  const code = flavor === "azure" ? "DeploymentNotFound" : "model_not_found";
  throw new Refusal({ status: 404, code, message: `'${model}' does not exist.`, param: "model" });
}

function checkCodexBody({ body, transport }: RequestRecord): void {
  if (body.store !== false) throw badRequest(null, "Store must be set to false.", "store");
  if (transport === "sse" && body.stream !== true) throw badRequest(null, "Stream must be set to true.", "stream");
  if (!Array.isArray(body.input)) throw badRequest(null, "Input must be a list.", "input");
  if (body.input.some((item) => item.role === "system")) {
    throw badRequest(null, "System messages are not allowed.", "input");
  }
}

/** Opaque to clients, but it lets the mock tell which account made an item. */
export function encryptedContent(accountId: string, itemId = ""): string {
  return `encrypted.${Buffer.from(accountId).toString("hex")}.${itemId}`;
}

/** Throws a `Refusal` for a conversation that the model could not be shown. */
export function checkContext({ context, body }: RequestRecord, account: MockAccount): void {
  const callIds = new Set<string>();
  for (const item of context) {
    if (item.type === "function_call_output" || item.type === "custom_tool_call_output") {
      if (callIds.has(item.call_id)) continue;
      throw badRequest(null, `No tool call found for function call output with call_id ${item.call_id}.`, "input");
    }
    if (item.call_id) callIds.add(item.call_id);
    if (item.type === "reasoning" && item.id && !item.encrypted_content && body.store === false) {
      const message = `Item with id '${item.id}' not found. Items are not persisted when store is false.`;
      throw new Refusal({ status: 404, message, param: "input" });
    }
    if (!account.settings.acceptForeignEncryptedContent && isForeign(item, account)) {
      throw new Refusal(errors.invalidEncryptedContent());
    }
  }
}

function isForeign({ encrypted_content: content }: Json, account: MockAccount): boolean {
  return typeof content === "string" && !content.startsWith(encryptedContent(account.id));
}
