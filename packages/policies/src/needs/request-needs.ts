import type { Turn, TurnRequest } from "@turnpike/core";

/** A longer input is not searched, which would slow every turn of a long conversation. Its session stands for it. */
const MAX_SEARCHED_BYTES = 16 * 1024;
const MAX_IDS = 8;

/** `pattern` runs only on JSON that has `word`, which is much quicker to look for. */
interface Search {
  readonly word: Buffer;
  readonly pattern: RegExp;
}

// Inside a JSON string a quote is escaped, so text that merely mentions one of these does not match.
const VECTOR_STORES = search("vector_store_ids", /"vector_store_ids"\s*:\s*\[\s*"([^"]+)"/g);
const CONTAINERS = search("container", /"container(?:_id)?"\s*:\s*"([^"]+)"/g);
const FILES = search("file_id", /"file_ids?"\s*:\s*(?:\[\s*)?"([^"]+)"/g);
const ITEM_REFERENCES = search("item_reference", /"type"\s*:\s*"(item_reference)"/g);

/** What a request needs of the account that serves it. */
export interface Needs {
  /** `always` where no other account would do. `if possible` where one that stores nothing is better than none. */
  readonly storage: "always" | "if possible" | undefined;
  /** The conversation, prompt, vector stores, containers and files that it names. Each lives on one account. */
  readonly ids: readonly string[];
}

export function needsOf({ request, continuation }: Turn): Needs {
  const tools = request.rawPieces("tools");
  // A follow-up goes to its parent's account, and even to measure its full input would walk the whole conversation.
  const input = continuation?.accountId === undefined ? searchableInput(request) : [];
  const stored = idOf(request.get("conversation")).concat(
    idOf(request.get("prompt")),
    find(VECTOR_STORES, tools),
    find(CONTAINERS, tools),
  );
  // A login has files of its own, so a file alone does not call for an account that stores.
  const ids = stored.concat(find(FILES, tools), find(FILES, input)).slice(0, MAX_IDS);
  if (request.isBackground) return { storage: "always", ids };
  const wantsStorage = request.get("store") === true || stored.length > 0 || find(ITEM_REFERENCES, input).length > 0;
  return { storage: wantsStorage ? "if possible" : undefined, ids };
}

function searchableInput(request: TurnRequest): readonly Buffer[] {
  const pieces = request.rawPieces("input");
  return pieces.reduce((bytes, piece) => bytes + piece.length, 0) > MAX_SEARCHED_BYTES ? [] : pieces;
}

function idOf(value: unknown): string[] {
  const id = typeof value === "object" ? (value as { id?: unknown } | null)?.id : value;
  return typeof id === "string" && id !== "" ? [id] : [];
}

function search(word: string, pattern: RegExp): Search {
  return { word: Buffer.from(word), pattern };
}

function find({ word, pattern }: Search, json: readonly Buffer[]): string[] {
  const found: string[] = [];
  for (const piece of json) {
    if (!piece.includes(word)) continue;
    for (const [, id] of piece.toString("latin1").matchAll(pattern)) {
      if (found.push(id as string) === MAX_IDS) return found;
    }
  }
  return found;
}
