import type { Json } from "../json.js";
import type { MockAccount } from "./account.js";
import { BackgroundLog } from "./background-log.js";
import { checkContext, resolveInput } from "./check-context.js";
import { checkBody } from "./check-request.js";
import { errors, Refusal, toMockError } from "./errors.js";
import type { Exchange } from "./exchange.js";
import { HttpWire } from "./http-wire.js";
import { encryptedContent, newId } from "./ids.js";
import { playAnswer, usageOf } from "./play-answer.js";
import type { RequestRecord } from "./records.js";
import type { Answer } from "./settings.js";
import { storeResponse } from "./stored-responses.js";

/** A finished response that another can continue. */
export interface Parent {
  context: Json[];
  output: Json[];
}

/** Answers a create or a compaction on either transport. `cached` is its parent, if its socket holds that. */
export async function runCreate(
  exchange: Exchange,
  account: MockAccount,
  cached?: Parent,
  steeredInput: Json[] = [],
): Promise<void> {
  const { record } = exchange;
  const { load, settings } = account;
  load.running++;
  try {
    checkBody(record, account);
    const parent = cached ?? storedParent(record.body, account);
    const context = parent.context.concat(parent.output, steeredInput, resolveInput(record.body, account));
    checkContext(context, account);
    if (load.running > settings.maxConcurrent) throw new Refusal(errors.rateLimited());
    const quotaHeaders = account.limits.admit(record, account);
    if (record.transport === "sse") exchange.wire.addHeaders(quotaHeaders);
    record.context = context;
    load.peak = Math.max(load.peak, load.running);

    exchange.faults = account.script.take("request", record);
    await exchange.reach("request");
    if (!exchange.over) await answerRequest(exchange, account);
  } catch (thrown) {
    exchange.refuse(toMockError(thrown));
  } finally {
    load.running--;
    exchange.wire.end?.();
  }
}

/** The input tokens that a create with this body would use. */
export function countInput(record: RequestRecord, account: MockAccount): Json {
  checkBody(record, account);
  const parent = storedParent(record.body, account);
  record.context = parent.context.concat(parent.output, resolveInput(record.body, account));
  return { object: "response.input_tokens", input_tokens: usageOf(record, {}).input_tokens };
}

function storedParent({ previous_response_id: id, conversation }: Json, account: MockAccount): Parent {
  if (account.settings.flavor === "local") return { context: [], output: [] };
  if (id === undefined || id === null) {
    return { context: account.conversations.get(conversation?.id ?? conversation) ?? [], output: [] };
  }
  const record = account.stored.get(id)?.exchange.record;
  if (record?.outcome === "completed" || record?.outcome === "incomplete") return record;
  throw new Refusal(errors.previousResponseNotFound(id));
}

async function answerRequest(exchange: Exchange, account: MockAccount): Promise<void> {
  const { record, wire } = exchange;
  if (record.kind === "compact" && wire instanceof HttpWire) return compact(exchange, wire, account);

  const answer = await decideAnswer(exchange, account);
  if (exchange.over) return;
  record.responseId = newId("resp");
  exchange.response = newResponse(record, account);
  exchange.callsTools = Boolean(answer.toolCalls?.length);
  exchange.deflate = answer.deflate ?? true;
  const { background: isBackground, store } = exchange.response;
  const background = isBackground && wire instanceof HttpWire ? new BackgroundLog(exchange, wire) : undefined;
  if (background) exchange.wire = background;
  if (store) storeResponse(account, record.responseId, { exchange, background });
  await playAnswer(exchange, answer, account.id);
  const { conversation } = record.body;
  if (conversation && record.outcome === "completed") {
    account.conversations.set(conversation.id ?? conversation, record.context.concat(record.output));
  }
}

async function decideAnswer({ record, scripted }: Exchange, account: MockAccount): Promise<Answer> {
  if (record.prewarm) return {};
  const defaults = { emptyTerminalOutput: account.settings.flavor === "codex" };
  const { text, pieces, deltas, reasoning, toolCalls, items } = scripted;
  if ((text ?? pieces ?? deltas ?? reasoning ?? toolCalls ?? items) !== undefined) return { ...defaults, ...scripted };
  if (record.context.at(-1)?.type === "compaction_trigger") return { ...defaults, items: [compactionItem(account)] };
  const said = await account.settings.respond(record);
  return { ...defaults, ...(typeof said === "string" ? { text: said } : said), ...scripted };
}

function compact(exchange: Exchange, wire: HttpWire, account: MockAccount): void {
  const { record } = exchange;
  const kept = exchange.scripted.items ?? record.context.filter((item) => item.role === "user");
  record.output = [...kept, compactionItem(account)];
  exchange.finish("completed");
  const usage = usageOf(record, exchange.scripted);
  wire.reply({
    object: "response.compaction",
    created_at: Math.floor(Date.now() / 1000),
    output: record.output,
    usage,
  });
}

function compactionItem(account: MockAccount): Json {
  const id = newId("cmp", account.id);
  return { id, type: "compaction", encrypted_content: encryptedContent(account.id, id) };
}

function newResponse({ responseId, body }: RequestRecord, { flavor, settings }: MockAccount): Json {
  const background = flavor.stores && body.background === true;
  return {
    id: responseId,
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    status: background ? "queued" : "in_progress",
    background,
    error: null,
    incomplete_details: null,
    model: body.model,
    output: [],
    previous_response_id: settings.flavor === "local" ? null : (body.previous_response_id ?? null),
    store: flavor.stores && body.store !== false,
    usage: null,
  };
}
