import { type EventJson, TurnEvent } from "@turnpike/core";
import { protocolFailure } from "./protocol-failure.js";

type Json = Readonly<Record<string, unknown>>;

export function parseObject(bytes: Buffer): Json | undefined {
  try {
    return asObject(JSON.parse(String(bytes)));
  } catch {
    return undefined;
  }
}

/** The events that would have streamed, for an upstream that ignores `stream` and answers with the whole response. */
export function eventsOfResponse(body: Buffer): TurnEvent[] {
  const response = parseObject(body);
  if (response && Array.isArray(response.output)) {
    return [...replay(response)].map((event, sequence_number) => TurnEvent.of({ ...event, sequence_number }));
  }
  if (response?.error) return [TurnEvent.of({ type: "error", error: response.error })];
  throw protocolFailure("The upstream answered with neither events nor a response. Check the account's baseUrl.");
}

function* replay(response: Json): Generator<EventJson> {
  const { status = "completed" } = response;
  yield { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } };
  if (status === "failed") yield { type: "response.failed", response };
  if (status !== "completed" && status !== "incomplete") return;
  for (const [output_index, item] of objectsIn(response.output).entries()) {
    const isMessage = item.type === "message";
    yield { type: "response.output_item.added", output_index, item: isMessage ? { ...item, content: [] } : item };
    for (const [content_index, part] of objectsIn(isMessage && item.content).entries()) {
      yield* replayPart(part, { item_id: item.id, output_index, content_index });
    }
    yield { type: "response.output_item.done", output_index, item };
  }
  yield { type: `response.${status}`, response };
}

/** Many clients show only deltas, so text comes as one. */
function* replayPart(part: Json, place: Json): Generator<EventJson> {
  const isText = part.type === "output_text";
  yield { type: "response.content_part.added", ...place, part: isText ? { ...part, text: "" } : part };
  if (isText) {
    yield { type: "response.output_text.delta", ...place, delta: part.text };
    yield { type: "response.output_text.done", ...place, text: part.text };
  }
  yield { type: "response.content_part.done", ...place, part };
}

function objectsIn(list: unknown): Json[] {
  return Array.isArray(list) ? list.filter(asObject) : [];
}

function asObject(value: unknown): Json | undefined {
  return typeof value === "object" && value !== null ? (value as Json) : undefined;
}
