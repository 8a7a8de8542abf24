import { inputItems } from "../items.js";
import type { Json } from "../json.js";
import type { MockAccount } from "./account.js";
import { badRequest, errors, Refusal } from "./errors.js";
import { encryptedContent, isMadeBy } from "./ids.js";

interface StoredItem {
  readonly item: Json;
  /** The reasoning item that its response had before it. */
  readonly reasoningId: string | undefined;
}

/** A request's input with each `item_reference` resolved. Throws a `Refusal` for what this account does not have. */
export function resolveInput(body: Json, account: MockAccount): Json[] {
  const input = inputItems(body.input);
  if (account.settings.flavor === "local") {
    const unknown = input.find(({ type }) => type === "item_reference" || type === "compaction");
    if (unknown) throw badRequest(null, `unknown input item type: "${unknown.type}"`);
    return input;
  }
  checkResources(body, input, account);
  const named = input.filter((item) => item.id);
  if (named.length === 0) return input;

  const stored = storedItems(account);
  const ids = new Set(named.map(({ id }) => id));
  for (const item of named) {
    checkId(item, input.indexOf(item), account);
    const found = stored.get(item.id);
    const isOnlyAnId = isReference(item) || (item.type === "reasoning" && !item.encrypted_content);
    if (isOnlyAnId && (!found || body.store === false)) {
      const why = body.store === false ? " Items are not persisted when `store` is set to false." : "";
      throw new Refusal({ status: 404, message: `Item with id '${item.id}' not found.${why}`, param: "input" });
    }
    if (found?.reasoningId && !ids.has(found.reasoningId)) {
      const message = `Item '${item.id}' of type '${found.item.type}' was provided without its required 'reasoning' item: '${found.reasoningId}'.`;
      throw badRequest(null, message, "input");
    }
  }
  return input.map((item) => (isReference(item) ? (stored.get(item.id) as StoredItem).item : item));
}

/** Throws a `Refusal` for a conversation that the model could not be shown. A local server checks none of this. */
export function checkContext(context: readonly Json[], account: MockAccount): void {
  const { flavor, acceptForeignEncryptedContent } = account.settings;
  if (flavor === "local") return;
  const callIds = new Set<string>();
  for (const item of context) {
    if (item.type === "function_call_output" || item.type === "custom_tool_call_output") {
      if (callIds.has(item.call_id)) continue;
      throw badRequest(null, `No tool call found for function call output with call_id ${item.call_id}.`, "input");
    }
    if (item.call_id) callIds.add(item.call_id);
    if (!acceptForeignEncryptedContent && [item, ...partsOf(item)].some((part) => isForeign(part, account))) {
      throw new Refusal(errors.invalidEncryptedContent());
    }
  }
}

function isReference({ type, role, id }: Json): boolean {
  return type === "item_reference" || (!type && !role && Boolean(id));
}

function partsOf({ content }: Json): Json[] {
  return Array.isArray(content) ? content : [];
}

function isForeign(part: Json | null, account: MockAccount): boolean {
  const content = part?.encrypted_content;
  return typeof content === "string" && !content.startsWith(encryptedContent(account.id));
}

function checkId({ id, type }: Json, index: number, account: MockAccount): void {
  if (type === "message" && !String(id).startsWith("msg")) {
    const param = `input[${index}].id`;
    throw badRequest("invalid_value", `Invalid '${param}': '${id}'. Expected an ID that begins with 'msg'.`, param);
  }
  if (account.settings.flavor === "azure" && !isMadeBy(String(id), account.id)) {
    const message =
      "The requested item was created under a different Azure OpenAI resource. Use the same resource that created the item to access it.";
    throw badRequest(null, message, "input");
  }
}

function checkResources({ conversation, prompt, tools }: Json, input: Json[], account: MockAccount): void {
  const check = (id: string | undefined, message: string): void => {
    if (id && !account.settings.resources.includes(id)) throw new Refusal({ status: 404, message });
  };
  const conversationId = conversation?.id ?? conversation;
  check(conversationId, `Conversation with id '${conversationId}' not found.`);
  check(prompt?.id, `Prompt with id '${prompt?.id}' not found.`);
  for (const tool of Array.isArray(tools) ? tools : []) {
    for (const id of tool?.vector_store_ids ?? []) check(id, `Vector store with id ['${id}'] not found.`);
  }
  for (const part of input.flatMap(partsOf)) {
    if (part?.file_id) check(part.file_id, `Files [${part.file_id}] were not found`);
  }
}

function storedItems(account: MockAccount): Map<string, StoredItem> {
  const items = new Map<string, StoredItem>();
  for (const { exchange } of account.stored.values()) {
    let reasoningId: string | undefined;
    for (const item of exchange.record.output) {
      items.set(item.id, { item, reasoningId });
      reasoningId = item.type === "reasoning" ? item.id : undefined;
    }
  }
  return items;
}
