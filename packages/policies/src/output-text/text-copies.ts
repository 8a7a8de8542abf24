import { REPLY, type TurnEvent } from "@turnpike/core";

export type ChangeText = (text: string) => string;

/** The events that stream the model's text, less `.delta` or `.done`, with the field that has the whole of it. */
export const TEXT_STREAMS: ReadonlyMap<string, string> = new Map([
  ["response.output_text", "text"],
  ["response.refusal", "refusal"],
  ["response.reasoning_text", "text"],
  ["response.reasoning_summary_text", "text"],
]);

/** The types of the content parts that the model writes, with the field that has their text. */
const TEXT_PARTS: ReadonlyMap<unknown, string> = new Map([
  ["output_text", "text"],
  ["refusal", "refusal"],
  ["reasoning_text", "text"],
  ["summary_text", "text"],
]);

/** The fields that lead from an event, a response or a list of items down to content parts. */
const CONTAINERS = ["part", "item", "output", "data", "content", "summary"];

type Fields = Record<string, unknown>;

/** Changes every whole copy of the model's text in an event. An event in which nothing changes keeps its bytes. */
export function changeCopies(event: TurnEvent, change: ChangeText): TurnEvent {
  const streamField = event.type.endsWith(".done") ? TEXT_STREAMS.get(event.type.slice(0, -5)) : undefined;
  if (streamField) return withChanges(event, changedText(event.toJSON(), streamField, change));
  const { response } = event;
  if (!response) return withChanges(event, changesIn(pick(event, ["part", "item"]), change));
  // A response echoes its tools and instructions, which can be large and hold nothing to change.
  const changes = changesIn(pick(response, event.type === REPLY ? ["output", "data"] : ["output"]), change);
  const joined = response.get("output_text");
  if (changes && typeof joined === "string") changes.output_text = change(joined);
  return changes ? event.withResponse(response.with(changes)) : event;
}

/** A part's `logprobs` spell out the original, token by token. */
export function withoutLogprobs(logprobs: unknown): Fields {
  return Array.isArray(logprobs) && logprobs.length > 0 ? { logprobs: [] } : {};
}

function changedText(holder: Fields, field: string, change: ChangeText): Fields | undefined {
  const original = holder[field];
  const text = typeof original === "string" && original !== "" ? change(original) : original;
  return text === original ? undefined : { [field]: text, ...withoutLogprobs(holder.logprobs) };
}

function changesIn(holder: Fields, change: ChangeText): Fields | undefined {
  const field = TEXT_PARTS.get(holder.type);
  if (field) return changedText(holder, field, change);
  let changes: Fields | undefined;
  for (const key of CONTAINERS) {
    const value = changed(holder[key], change);
    if (value !== holder[key]) changes = { ...changes, [key]: value };
  }
  return changes;
}

function changed(value: unknown, change: ChangeText): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const list = value.map((element) => changed(element, change));
    return list.some((element, index) => element !== value[index]) ? list : value;
  }
  const changes = changesIn(value as Fields, change);
  return changes ? { ...value, ...changes } : value;
}

function pick(source: { get(key: string): unknown }, keys: readonly string[]): Fields {
  return Object.fromEntries(keys.map((key) => [key, source.get(key)]));
}

function withChanges(event: TurnEvent, changes: Fields | undefined): TurnEvent {
  return changes ? event.with(changes) : event;
}
