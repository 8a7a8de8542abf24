import { type OwnerStore, parentNotFound, socketKeyOf, type Turn } from "@turnpike/core";
import type { History } from "./history.js";
import { isInMemory, newResponse, type RememberedResponse } from "./remembered-response.js";
import { loadResponse } from "./saved-conversations.js";
import type { Parent } from "./turn-continuation.js";
import type { TurnMemory } from "./turn-memory.js";

export interface Sources {
  readonly history: History;
  readonly owners: OwnerStore | undefined;
  readonly maxInputBytes: number;
}

/** Looks for the response that a follow-up names: in memory, in the history store, and among the stored responses. */
export class ParentSearch {
  readonly #sources: Sources;
  readonly #clientId: string;
  readonly #id: string;
  readonly #memory: TurnMemory;
  readonly #known: RememberedResponse | undefined;

  /** @throws TurnFailure for a response that has been deleted. */
  constructor(sources: Sources, turn: Turn, id: string, memory: TurnMemory) {
    const { history } = sources;
    this.#sources = sources;
    this.#clientId = turn.client.id;
    this.#id = id;
    this.#memory = memory;
    if (history.isDeleted(turn.client.id, id)) throw parentNotFound(id);
    this.#known = history.responses.find(turn.client.id, id, () => socketKeyOf(turn));
    if (isInMemory(this.#known)) memory.use(this.#known.content.conversation);
  }

  /**
   * Leaves an evicted conversation in the store while an upstream should still have it, since most such follow-ups
   * go up as they are. It does not wait for anything if it need not.
   */
  find(): Parent | Promise<Parent> {
    const known = this.#known;
    if (!known) return this.load();
    const { onSocket, storage } = known.location;
    const canLoad = !isInMemory(known) && known.recordId !== undefined;
    return canLoad && !onSocket && storage !== "confirmed" ? this.load() : this.#asParent(known, canLoad);
  }

  /** Gives the parent with its context if the store has that, and else as far as it is known. */
  async load(): Promise<Parent> {
    const { history, owners, maxInputBytes } = this.#sources;
    const [clientId, responseId, known] = [this.#clientId, this.#id, this.#known];
    const loaded = await loadResponse(history, this.#memory, { clientId, responseId, maxBytes: maxInputBytes });
    const response = loaded && (!known || loaded.recordId === known.recordId) ? loaded : known;
    if (response) return this.#asParent(response, false);

    const owner = await owners?.get(responseId);
    if (owner?.clientId !== clientId) throw parentNotFound(responseId);
    const nowhereElse = { onSocket: false, sessionKey: undefined, socketKey: undefined };
    const stored = newResponse(clientId, responseId, {
      accountId: owner.accountId,
      storage: "presumed",
      ...nowhereElse,
    });
    return { response: stored, isStored: true, canLoad: false };
  }

  #asParent(response: RememberedResponse, canLoad: boolean): Parent | Promise<Parent> {
    const { storage } = response.location;
    const { owners } = this.#sources;
    // An upstream that did not say that it stores may ignore the id, so the id is relied on only as a last resort.
    const isStored = storage === "confirmed" || (storage === "presumed" && !isInMemory(response) && !canLoad);
    if (!isStored || !owners) return { response, isStored, canLoad };
    // If the upstream has given the id out again, naming it there would continue another client's conversation.
    return owners
      .get(response.id)
      .then((owner) => ({ response, isStored: !owner || owner.clientId === this.#clientId, canLoad }));
  }
}
