import { arrayOf, elementsIn, innerObject, joinBytes, placeTurn, type Turn, TurnFailure } from "@turnpike/core";
import type { History } from "./history.js";
import { type RememberedResponse, within } from "./remembered-response.js";
import type { TurnMemory } from "./turn-memory.js";

const ITEM_REFERENCE = Buffer.from("item_reference");
/** The API lets a reference leave its `type` out. Only a short input is searched for that, since the search is slower. */
const ID_ALONE = /\{\s*"id"\s*:\s*"[^"]+"\s*\}/;
const MAX_SHORT_INPUT_BYTES = 32 * 1024;
/** No reference is longer, so a longer item is not looked at. */
const MAX_REFERENCE_BYTES = 512;

export function itemIdsOf(output: Buffer): string[] {
  return [...itemsById(output).keys()];
}

export function indexItems(history: History, response: RememberedResponse, itemIds: readonly string[]): void {
  const { itemOwners, itemClients } = history;
  for (const id of itemIds) {
    history.hasItems = true;
    itemClients.set(id, response.clientId);
    const key = within(response.clientId, id);
    itemOwners.set(key, itemOwners.get(key) ? "ambiguous" : response);
  }
}

/** A quick search, which may say yes wrongly. Where nothing is stored there is nothing to refer to, and no search. */
export function mayReferToItems({ request }: Turn, history: History): boolean {
  if (request.get("store") === false && !history.hasItems) return false;
  const hasIdAlone = (part: Buffer): boolean =>
    part.length <= MAX_SHORT_INPUT_BYTES && ID_ALONE.test(part.toString("latin1"));
  return (
    !request.hasTextInput && request.inputParts().some((part) => part.includes(ITEM_REFERENCE) || hasIdAlone(part))
  );
}

/**
 * Replaces each `item_reference` with the item, so that any account can serve the turn. The AI SDK refers to every
 * earlier answer in this way. If an item is no longer known, the turn goes to the account that made it.
 * An item that is known to be another client's is refused, since the upstream would show it to anyone on its account.
 */
export async function putItemsIn(turn: Turn, history: History, memory: TurnMemory, maxBytes: number): Promise<Turn> {
  const clientId = turn.client.id;
  const input = turn.request.inputParts().flatMap((part) => [...elementsIn(part)]);
  const references = input.map(referenceIn);
  const ids = [...new Set(references)].filter((id) => id !== undefined);
  const ownerOf = (id: string): RememberedResponse | undefined => {
    const owner = history.itemOwners.get(within(clientId, id));
    return owner === "ambiguous" || (owner && history.isDeleted(clientId, owner.id)) ? undefined : owner;
  };

  const outputs: Buffer[] = [];
  for (const owner of new Set(ids.map(ownerOf))) {
    if (!owner?.content) continue;
    memory.use(owner.content.conversation);
    outputs.push(owner.content.output);
  }
  const missing = ids.filter((id) => !ownerOf(id)?.content);
  if (missing.length > 0) outputs.push(...(await loadOutputs(history, memory, clientId, missing, maxBytes)));
  const items = new Map(outputs.flatMap((output) => [...itemsById(output)]));
  const isForeign = (id: string): boolean =>
    (history.itemClients.get(id) ?? clientId) !== clientId && !history.itemOwners.get(within(clientId, id));
  const foreignId = missing.find((id) => !items.has(id) && isForeign(id));
  if (foreignId !== undefined) throw itemNotFound(foreignId);

  const pieces = arrayOf(input.map((item, index) => items.get(references[index] ?? "") ?? item));
  const bytes = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const canPutIn = items.size > 0 && bytes <= maxBytes;
  const accountId = ids
    .filter((id) => !canPutIn || !items.has(id))
    .map((id) => ownerOf(id)?.location.accountId)
    .findLast(Boolean);
  const placed = accountId === undefined ? turn : placeTurn(turn, { waitFor: accountId });
  if (!canPutIn) return placed;
  await memory.reserve(bytes);
  const joined = [joinBytes(pieces)];
  return { ...placed, request: turn.request.withRaw("input", () => joined) };
}

/** In the API's own words for an item that does not exist. */
function itemNotFound(id: string): TurnFailure {
  const message = `Item with id '${id}' not found.`;
  return new TurnFailure({ blame: "client", phase: "admission", status: 404, param: "input", message });
}

async function loadOutputs(
  history: History,
  memory: TurnMemory,
  clientId: string,
  itemIds: readonly string[],
  maxBytes: number,
): Promise<Buffer[]> {
  const found = await history.store?.findItems(clientId, itemIds);
  const bytes = found?.entries.reduce((sum, entry) => sum + entry.bytes, 0) ?? 0;
  if (!found || bytes > maxBytes) return [];
  await memory.reserve(bytes);
  const records = (await found.read()) ?? [];
  return records.filter(({ responseId }) => !history.isDeleted(clientId, responseId)).map(({ output }) => output);
}

function referenceIn(item: Buffer): string | undefined {
  const fields = item.length <= MAX_REFERENCE_BYTES ? innerObject(item) : undefined;
  const id = fields?.get("id");
  const type = fields?.get("type") ?? (fields?.has("role") ? "message" : "item_reference");
  return type === "item_reference" && typeof id === "string" ? id : undefined;
}

function itemsById(output: Buffer): Map<string, Buffer> {
  const items = new Map<string, Buffer>();
  for (const item of elementsIn(output)) {
    const id = innerObject(item)?.get("id");
    if (typeof id === "string" && id !== "") items.set(id, item);
  }
  return items;
}
