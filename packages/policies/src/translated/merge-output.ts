import { hash } from "node:crypto";
import type { Item } from "@turnpike/core";
import { isSameJson } from "./same-json.js";

/** One response's output, as it is to be sent back. */
export interface RememberedOutput {
  readonly items: readonly Item[];
  /** A digest of the text that the client was given. */
  readonly textDigest: string;
  readonly byteLength: number;
}

const isMessage = (item: Item): boolean => item.role === "assistant";
const isCall = (item: Item): boolean => typeof item.call_id === "string";

/**
 * `undefined` for an output that every dialect carries whole: one message, with no `phase`.
 * A client that asked for JSON is not given the model's commentary.
 */
export function rememberOutput(json: Buffer, expectsJson: boolean): RememberedOutput | undefined {
  const said = (JSON.parse(String(json)) as Item[]).filter(canBeSentBack);
  // A web search must have its id, and so its reasoning must too.
  const items = said.some(({ type }) => type === "web_search_call") ? said : said.map(withoutId);
  if (items.length <= 1 && items.every((item) => isMessage(item) && !item.phase)) return undefined;
  const shown = items.filter((item) => !(expectsJson && item.phase === "commentary"));
  // Text outside Latin-1 makes a string take two bytes a character.
  return { items, textDigest: digestText(shown), byteLength: json.length * 2 };
}

/** Nothing is stored upstream, so reasoning that is only an id would be a 404. */
function canBeSentBack({ type, encrypted_content: encrypted, content }: Item): boolean {
  return type !== "reasoning" || Boolean(encrypted) || (Array.isArray(content) && content.length > 0);
}

/** An item with an id is refused without its neighbours, which a repair or a client may drop. */
function withoutId({ id: _id, status: _status, ...item }: Item): Item {
  return item;
}

/** What an output is known by: each of its calls' ids, or without calls, its text. */
export function namesOf(items: readonly Item[], textDigest?: string): string[] {
  const ids = items.filter(isCall).map((call) => `call ${call.call_id}`);
  return ids.length > 0 ? ids : [`text ${textDigest ?? digestText(items)}`];
}

/**
 * The model's own items in place of the client's copy of them. The client has the last word on all that it could see:
 * text or a call that it has changed, added or left out is as the client has it.
 * `undefined` if the copy has reasoning of its own that is not this output's.
 */
export function mergeOutput({ items, textDigest }: RememberedOutput, resent: readonly Item[]): Item[] | undefined {
  const isOwn = ({ encrypted_content: encrypted }: Item): boolean =>
    items.some((item) => item.encrypted_content === encrypted);
  if (!resent.every((item) => item.type !== "reasoning" || isOwn(item))) return undefined;

  const calls = resent.filter(isCall);
  const edited = digestText(resent) === textDigest ? undefined : withPhaseOf(items, resent.filter(isMessage));
  const merged: Item[] = [];
  for (const item of items) {
    if (edited && (isMessage(item) || isCall(item))) merged.push(...edited.splice(0));
    if (isCall(item)) {
      const at = calls.findIndex((call) => call.call_id === item.call_id);
      if (at >= 0) merged.push(...calls.splice(at, 1).map((call) => (isSameCall(item, call) ? item : call)));
    } else if (!(edited && isMessage(item))) merged.push(item);
  }
  return [...merged, ...(edited ?? []), ...calls];
}

function isSameCall(said: Item, resent: Item): boolean {
  if (said.type !== resent.type || said.name !== resent.name || said.input !== resent.input) return false;
  return (
    said.arguments === resent.arguments || isSameJson(String(said.arguments).trim() || "{}", String(resent.arguments))
  );
}

function withPhaseOf(said: readonly Item[], messages: readonly Item[]): Item[] {
  const phase = said.findLast(isMessage)?.phase;
  return messages.map((message) => ({ phase, ...message }));
}

/** Messages count as paragraphs, as a dialect with one text for a reply joins them. */
function digestText(items: readonly Item[]): string {
  const texts = items.filter(isMessage).map(({ content }) => {
    if (!Array.isArray(content)) return String(content ?? "");
    return content.map((part) => part?.text ?? part?.refusal ?? "").join("");
  });
  return hash("sha256", texts.filter(Boolean).join("\n\n").trim(), "base64url");
}
