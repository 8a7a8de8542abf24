import { type DialectRequest, type HeaderMap, refusal, TimeSlice, TurnRequest } from "@turnpike/core";
import type { ResponseCreateParamsBase } from "openai/resources/responses/responses";
import { JsonWriter } from "../json-writer.js";
import type { Field } from "./field.js";
import type { InputItem } from "./items.js";
import { findSession, type Opening } from "./session.js";

/** The upstream refuses a lower limit. */
const MIN_OUTPUT_TOKENS = 16;
/** Items take a few more bytes than the messages that they come from. */
const EXPECTED_GROWTH = 1.25;
/** A count of tokens refuses the fields that are only about generating. */
const COUNTED_FIELDS = ["model", "tools", "tool_choice", "parallel_tool_calls", "reasoning", "text"];

/** A Responses request's fields, by their names in the SDK's type. */
export type Settings = { readonly [Name in keyof ResponseCreateParamsBase]?: unknown } & {
  readonly tools?: readonly object[];
  readonly include?: readonly string[];
};

export interface RequestParts {
  /** Made as it is read, so that a long conversation can be translated a little at a time. */
  readonly input: Iterable<InputItem>;
  readonly settings: Settings;
  /** The session that the body names, if it does. */
  readonly session: string | undefined;
}

/**
 * Puts a translated request together. Its bytes depend on the client's conversation alone, so that each request begins
 * with the one before it, as a delta and the prompt cache need.
 *
 * The client's text is never decoded. It is copied once, because policies read `input` as one buffer.
 */
export async function buildRequest(
  { call, headers, body }: DialectRequest,
  { input, settings, session: named }: RequestParts,
): Promise<{ request: TurnRequest; headers: HeaderMap }> {
  const writer = new JsonWriter(Math.ceil(body.length * EXPECTED_GROWTH) + 512);
  const hasTools = Boolean(settings.tools?.length);
  if (!hasTools && forcesCall(settings.tool_choice))
    throw refusal(400, "invalid_value", '"tool_choice" asks for a call, but the request has no tools.', "tool_choice");
  const opening = await writeInput(writer, input, TimeSlice.after(body.length));
  const session = findSession(headers, named, { ...opening, hasTools });
  const fields: Record<string, unknown> = {
    ...settings,
    ...(hasTools ? {} : { tools: undefined, tool_choice: undefined, parallel_tool_calls: undefined }),
    // These APIs resend everything, and nothing could name a stored response.
    store: false,
    include: ["reasoning.encrypted_content", ...(settings.include ?? [])],
    prompt_cache_key: settings.prompt_cache_key ?? session.promptCacheKey,
  };
  const inputBytes = writer.bytes;
  const kept = call.kind === "create" ? fields : Object.fromEntries(COUNTED_FIELDS.map((name) => [name, fields[name]]));
  const request = TurnRequest.fromBytes(JsonWriter.bytesOf(kept), Infinity).withRaw("input", () => [inputBytes]);
  return { request, headers: session.headers };
}

function forcesCall(choice: unknown): boolean {
  return choice === "required" || (typeof choice === "object" && (choice as { mode?: string }).mode !== "auto");
}

async function writeInput(
  writer: JsonWriter,
  input: Iterable<InputItem>,
  slice: TimeSlice,
): Promise<Omit<Opening, "hasTools">> {
  let firstMessage: { start: number; end: number } | undefined;
  let separator = "[";
  for (const item of input) {
    if (slice.isOver) await slice.next();
    const start = writer.length;
    writer.syntax(separator);
    writer.value(item);
    if (item.role === "user") firstMessage ??= { start, end: writer.length };
    separator = ",";
  }
  if (separator === "[") {
    throw refusal(400, "invalid_value", '"messages" must hold at least one message with content.', "messages");
  }
  if (slice.isOver) await slice.next();
  writer.syntax("]");
  const { start = 0, end = writer.length } = firstMessage ?? {};
  return { systemPrompt: writer.bytes.subarray(0, start), firstMessage: writer.bytes.subarray(start, end) };
}

export function modelOf(body: Field): string {
  const model = body.need("model");
  if (model.isEmpty) throw model.invalid("must not be empty");
  return model.name();
}

export function outputLimit(limit: Field | undefined): number | undefined {
  return limit && Math.max(MIN_OUTPUT_TOKENS, limit.count());
}

/** The object, unless it has nothing to say. */
export function unlessBlank(fields: Readonly<Record<string, unknown>>): object | undefined {
  return Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
}

/** Refuses the first of these fields that asks for anything. Each has the advice that goes with it. */
export function refuseFields(object: Field, advice: Readonly<Record<string, string>>): void {
  for (const [name, text] of Object.entries(advice)) {
    const field = object.get(name);
    if (field && !field.isEmpty) throw field.unsupported(text);
  }
}
