import type { TurnRequest } from "@turnpike/core";

/** A longer input is not searched, which would slow every turn of a long conversation. Its session stands for it. */
const MAX_SEARCHED_BYTES = 64 * 1024;
const MAX_IDS = 8;

// Inside a JSON string a quote is escaped, so text that merely mentions one of these does not match.
const VECTOR_STORE = /"vector_store_ids"\s*:\s*\[\s*"([^"]+)"/g;
const CONTAINER = /"container(?:_id)?"\s*:\s*"([^"]+)"/g;
const FILE = /"file_ids?"\s*:\s*(?:\[\s*)?"([^"]+)"/g;
const ITEM_REFERENCE = /"type"\s*:\s*"item_reference"/;

/** What a request needs of the account that serves it. */
export interface Needs {
  /** `always` where no other account would do. `if possible` where one that stores nothing is better than none. */
  readonly storage: "always" | "if possible" | undefined;
  /** The conversation, prompt, vector stores, containers and files that it names. Each lives on one account. */
  readonly ids: readonly string[];
}

export function needsOf(request: TurnRequest): Needs {
  const tools = request.raw("tools");
  const toolsText = tools?.includes("vector_store_ids") || tools?.includes("container") ? tools.toString("latin1") : "";
  const inputText = searchableInput(request);
  const stored = [
    ...idOf(request.get("conversation")),
    ...idOf(request.get("prompt")),
    ...matches(toolsText, VECTOR_STORE),
    ...matches(toolsText, CONTAINER),
  ];
  // A login has files of its own, so a file alone does not call for an account that stores.
  const ids = [...stored, ...matches(toolsText, FILE), ...matches(inputText, FILE)].slice(0, MAX_IDS);
  if (request.isBackground) return { storage: "always", ids };
  const wantsStorage = request.get("store") === true || stored.length > 0 || ITEM_REFERENCE.test(inputText);
  return { storage: wantsStorage ? "if possible" : undefined, ids };
}

function searchableInput(request: TurnRequest): string {
  const parts = request.inputParts();
  const bytes = parts.reduce((sum, part) => sum + part.length, 0);
  return bytes > MAX_SEARCHED_BYTES ? "" : parts.map((part) => part.toString("latin1")).join();
}

function idOf(value: unknown): string[] {
  const id = typeof value === "object" ? (value as { id?: unknown } | null)?.id : value;
  return typeof id === "string" && id !== "" ? [id] : [];
}

function matches(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), ([, id]) => id as string);
}
