import { memoryMap, type RoutedTurn, socketKeyOf } from "@turnpike/core";
import { type RefusedItems, refusedItemsOf, withoutRefusedItems } from "./foreign-items.js";
import { adaptField } from "./refused-fields.js";

const REMEMBER_MS = 3_600_000;

/** Repairs that have worked, so that later turns get them before they are sent and not after another refusal. */
export class KnownRefusals {
  readonly #fieldsByModel = memoryMap<readonly string[]>({ maxEntries: 1000 });
  readonly #itemsByConversation = memoryMap<RefusedItems>({ maxEntries: 20_000 });
  /** The others are spared the lookups. */
  readonly #accountsThatRefused = new Set<string>();

  noteField(turn: RoutedTurn, field: string): void {
    this.#accountsThatRefused.add(turn.account.id);
    const known = this.#fieldsByModel.get(modelKey(turn)) ?? [];
    if (!known.includes(field)) this.#fieldsByModel.set(modelKey(turn), [...known, field], REMEMBER_MS);
  }

  /** `turn` is the one that was refused. */
  noteItems(turn: RoutedTurn): void {
    this.#accountsThatRefused.add(turn.account.id);
    this.#itemsByConversation.set(conversationKey(turn), refusedItemsOf(turn.request), REMEMBER_MS);
  }

  avoid(turn: RoutedTurn): RoutedTurn {
    if (!this.#accountsThatRefused.has(turn.account.id)) return turn;
    const adapted = (this.#fieldsByModel.get(modelKey(turn)) ?? []).reduce(adaptField, turn);
    const items = this.#itemsByConversation.get(conversationKey(turn));
    // A change to the input here would rule out a delta, which leaves those items out anyway.
    return items ? { ...adapted, beforeSend: (request) => withoutRefusedItems(request, items) } : adapted;
  }
}

function modelKey({ account, request }: RoutedTurn): string {
  return `${account.id}\n${request.model.slice(0, 128)}`;
}

function conversationKey(turn: RoutedTurn): string {
  return `${turn.account.id}\n${socketKeyOf(turn)}`;
}
