import { isDeepStrictEqual as isExact } from "node:util";

/** Bookkeeping that the model is not shown. A client may leave it out, or fill it in, but not contradict it. */
const BOOKKEEPING: ReadonlySet<string> = new Set(["id", "status", "annotations", "logprobs"]);

type Fields = Readonly<Record<string, unknown>>;

/**
 * Whether an output item, as a client sent it back, means what the model said. Clients reorder keys, drop ids,
 * statuses and empty fields, and write a lone text part as a string. Any other difference counts as an edit.
 */
export function isSameItem(said: Buffer, resent: Buffer): boolean {
  if (said.equals(resent)) return true;
  const [one, other] = [JSON.parse(String(said)), JSON.parse(String(resent))];
  if (!isFields(one) || !isFields(other)) return false;
  // Without its encrypted content, a reasoning item is only a reference, and the id is all that it says.
  if (one.type === "reasoning" && !other.encrypted_content && one.id !== other.id) return false;
  return isSameFields(one, other.role === undefined ? other : asMessage(other));
}

function asMessage(item: Fields): Fields {
  const content = typeof item.content === "string" ? [{ type: "output_text", text: item.content }] : item.content;
  return { type: "message", ...item, content };
}

function isSameFields(one: Fields, other: Fields): boolean {
  return [...new Set([...Object.keys(one), ...Object.keys(other)])].every((key) => {
    const [lacksOne, lacksOther] = [isEmpty(one[key]), isEmpty(other[key])];
    if (lacksOne || lacksOther) return lacksOne === lacksOther || BOOKKEEPING.has(key);
    if (key === "arguments") return isExact(withoutSpace(one[key]), withoutSpace(other[key]));
    return key === "content" || key === "summary" ? isSameParts(one[key], other[key]) : isExact(one[key], other[key]);
  });
}

function isSameParts(one: unknown, other: unknown): boolean {
  if (!Array.isArray(one) || !Array.isArray(other)) return isExact(one, other);
  const isSamePart = (part: unknown, index: number): boolean =>
    isFields(part) && isFields(other[index]) && isSameFields(part, other[index]);
  return one.length === other.length && one.every(isSamePart);
}

/** pi parses a call's arguments and writes them again. Parsing them here would blur large numbers. */
function withoutSpace(json: unknown): unknown {
  return typeof json === "string" ? json.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g, "$1") : json;
}

function isEmpty(value: unknown): boolean {
  return value === undefined || value === null || (Array.isArray(value) && value.length === 0);
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
