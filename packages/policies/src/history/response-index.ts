import { type RememberedResponse, within } from "./remembered-response.js";

const MAX_WITHOUT_CONTENT = 20_000;

/** Finds responses by their ids: all whose content is in memory, and the latest of the others. */
export class ResponseIndex {
  /** By client and id. A response whose id a later one has taken is found by its socket key and id. */
  readonly #byId = new Map<string, RememberedResponse>();
  readonly #byRecord = new Map<string, RememberedResponse>();
  readonly #withoutContent = new Set<RememberedResponse>();
  /** One iterator for good: a new one would step over every deleted entry again. */
  readonly #oldestWithoutContent = this.#withoutContent.values();

  /** An id that several conversations share is found only by a turn with the socket key of the one that got it. */
  find(clientId: string, id: string, socketKey: () => string): RememberedResponse | undefined {
    const latest = this.#byId.get(within(clientId, id));
    if (!latest?.sharesId || latest.location.socketKey === socketKey()) return latest;
    return this.#byId.get(keyOnSocket(clientId, socketKey(), id));
  }

  findByRecord(recordId: string): RememberedResponse | undefined {
    return this.#byRecord.get(recordId);
  }

  add(response: RememberedResponse): void {
    const { clientId, id, location, recordId, content } = response;
    const earlier = this.#byId.get(within(clientId, id));
    this.#byId.set(within(clientId, id), response);
    if (recordId !== undefined) this.#byRecord.set(recordId, response);
    if (!content) this.keepWithoutContent(response);
    if (!earlier) return;
    const isElsewhere = earlier.location.socketKey !== location.socketKey;
    const isSameConversation = content !== undefined && earlier.content?.conversation === content.conversation;
    if (isElsewhere) this.#byId.set(keyOnSocket(clientId, earlier.location.socketKey, id), earlier);
    response.sharesId = earlier.sharesId || (isElsewhere && !isSameConversation);
  }

  keepWithoutContent(response: RememberedResponse): void {
    this.#withoutContent.add(response);
    if (this.#withoutContent.size > MAX_WITHOUT_CONTENT)
      this.remove(this.#oldestWithoutContent.next().value as RememberedResponse);
  }

  remove(response: RememberedResponse): void {
    const { clientId, id, location, recordId } = response;
    this.#withoutContent.delete(response);
    if (recordId !== undefined && this.#byRecord.get(recordId) === response) this.#byRecord.delete(recordId);
    for (const key of [within(clientId, id), keyOnSocket(clientId, location.socketKey, id)])
      if (this.#byId.get(key) === response) this.#byId.delete(key);
  }
}

function keyOnSocket(clientId: string, socketKey: string | undefined, id: string): string {
  return `@${within(socketKey, within(clientId, id))}`;
}
