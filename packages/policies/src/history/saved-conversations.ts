import type { HistoryRecord, NewItems } from "@turnpike/core";
import type { History } from "./history.js";
import { itemIdsOf } from "./item-references.js";
import {
  chainOf,
  isInMemory,
  newResponse,
  type RememberedResponse,
  type ResponseInMemory,
} from "./remembered-response.js";
import type { TurnMemory } from "./turn-memory.js";

/** Saves a response's own items. If the store has lost earlier ones that are still in memory, those are saved again. */
export function saveResponse(
  history: History,
  response: RememberedResponse,
  parent: RememberedResponse | undefined,
  items: NewItems,
  itemIds: readonly string[],
): Promise<void> | undefined {
  const { clientId } = response;
  const ancestors = (): HistoryRecord[] | undefined => {
    const chain = isInMemory(parent) ? chainOf(parent) : undefined;
    if (chain?.some(({ id }) => history.isDeleted(clientId, id))) return undefined;
    return chain?.map((each) => recordOf(each, each.content.parent, each.content, itemIdsOf(each.content.output)));
  };
  if (response.recordId === undefined) return undefined;
  return history.store?.save(clientId, recordOf(response, parent, items, itemIds), ancestors);
}

/** Brings a conversation into memory for the length of a turn. Only the records that memory lacks are read. */
export async function loadResponse(
  history: History,
  memory: TurnMemory,
  { clientId, responseId, maxBytes }: { clientId: string; responseId: string; maxBytes: number },
): Promise<RememberedResponse | undefined> {
  const found = await history.store?.findChain(clientId, responseId);
  if (!found) return undefined;
  const { entries } = found;
  const bytesFrom = (index: number): number => entries.slice(index).reduce((sum, { bytes }) => sum + bytes, 0);
  const firstMissing = (): number =>
    entries.findLastIndex(({ id }) => isInMemory(history.responses.findByRecord(id))) + 1;
  if (bytesFrom(0) > Math.max(maxBytes, history.maxBytes)) return undefined;

  // The whole chain, since the part that is in memory now may be evicted during the wait.
  await memory.reserve(bytesFrom(0));
  const start = firstMissing();
  let last = history.responses.findByRecord(entries[start - 1]?.id ?? "");
  if (isInMemory(last)) memory.use(last.content.conversation);
  memory.adjust(bytesFrom(start) - bytesFrom(0));
  const records = await found.read(start);
  memory.adjust(-bytesFrom(start));
  if (!records || memory.isReleased) return undefined;
  for (const record of records) last = addRecord(history, memory, clientId, record, last);
  history.cache.trim();
  if (records.length > 0) history.counts.loads++;
  return last?.id === responseId && last.clientId === clientId ? last : undefined;
}

function addRecord(
  history: History,
  memory: TurnMemory,
  clientId: string,
  { id, responseId, location, contextBytes, input, output, queued }: HistoryRecord,
  parent: RememberedResponse | undefined,
): ResponseInMemory {
  const known = history.responses.findByRecord(id);
  // Another turn may have loaded the same record meanwhile.
  if (isInMemory(known)) {
    memory.use(known.content.conversation);
    return known;
  }
  const fresh = newResponse(clientId, responseId, location, id, contextBytes);
  const response = memory.add(fresh, { parent, appended: undefined, input, output, queued });
  history.responses.add(response);
  return response;
}

function recordOf(
  { id, recordId, contextBytes, location }: RememberedResponse,
  parent: RememberedResponse | undefined,
  { input, output, queued }: NewItems,
  itemIds: readonly string[],
): HistoryRecord {
  const parentId = parent?.recordId;
  return { id: recordId as string, parentId, responseId: id, itemIds, contextBytes, location, input, output, queued };
}
