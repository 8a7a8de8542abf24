import { hash } from "node:crypto";

/** Fields that the model is not shown. */
const BOOKKEEPING: ReadonlySet<string> = new Set(["id", "status", "annotations", "logprobs"]);
/** Parsing a number this long could round it, and hide a change. */
const LONG_NUMBER = /[\d.]{16}/;

type Fields = Readonly<Record<string, unknown>>;

/**
 * What an output item means, however a client writes it when it sends it back. Clients reorder keys, drop ids,
 * statuses and empty fields, write a lone text part as a string, and parse a call's arguments and write them again.
 */
export interface ItemDigest {
  readonly meaning: string;
  readonly id: unknown;
  readonly status: unknown;
}

export function digestItem(bytes: Buffer): ItemDigest {
  const item: unknown = JSON.parse(String(bytes));
  const { id, status, type, encrypted_content } = isFields(item) ? item : ({} as Fields);
  // Without its encrypted content, a reasoning item is only a reference, and the id is all that it says.
  const reference = type === "reasoning" && !encrypted_content ? id : undefined;
  const meaning = JSON.stringify([reference, shownOf(asMessage(item))]);
  return { meaning: hash("sha256", meaning, "base64"), id, status };
}

/** A client may leave out an id or a status, or fill one in, but not contradict it. */
export function isSameItem(said: ItemDigest, resent: ItemDigest): boolean {
  const agreeOn = (key: "id" | "status"): boolean =>
    isEmpty(said[key]) || isEmpty(resent[key]) || said[key] === resent[key];
  return said.meaning === resent.meaning && agreeOn("id") && agreeOn("status");
}

function asMessage(item: unknown): unknown {
  if (!isFields(item) || item.role === undefined) return item;
  const content = typeof item.content === "string" ? [{ type: "output_text", text: item.content }] : item.content;
  return { type: "message", ...item, content };
}

/** The fields of an item, or of one of its parts, that the model is shown. */
function shownOf(item: unknown): unknown {
  if (!isFields(item)) return sorted(item);
  const shown = Object.entries(item).filter(([key, value]) => !BOOKKEEPING.has(key) && !isEmpty(value));
  return inKeyOrder(shown, (value, key) => {
    if (key === "arguments" && typeof value === "string") return parsedArguments(value);
    return (key === "content" || key === "summary") && Array.isArray(value) ? value.map(shownOf) : sorted(value);
  });
}

function parsedArguments(text: string): unknown {
  const withoutSpace = (): string => text.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g, "$1");
  try {
    const parsed = JSON.parse(text);
    return LONG_NUMBER.test(text) ? withoutSpace() : { parsed: sorted(parsed) };
  } catch {
    return text;
  }
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  return isFields(value) ? inKeyOrder(Object.entries(value), sorted) : value;
}

function inKeyOrder(entries: [string, unknown][], change: (value: unknown, key: string) => unknown): Fields {
  entries.sort(([one], [other]) => (one < other ? -1 : 1));
  return Object.fromEntries(entries.map(([key, value]) => [key, change(value, key)]));
}

function isEmpty(value: unknown): boolean {
  return value === undefined || value === null || (Array.isArray(value) && value.length === 0);
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
