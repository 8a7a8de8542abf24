/** A turn that has arrived and has not been started. */
export interface QueuedTurn {
  readonly clientId: string;
  /** The number of the last backlog check before it came. */
  readonly arrivedAtCheck: number;
  start(): void;
  refuse(): void;
}

/** Turns that wait for the process to catch up. Clients take turns, and the one with the most is the first to lose one. */
export class StartQueue {
  /** In the order in which the clients are served. No list is empty. */
  readonly #byClient = new Map<string, QueuedTurn[]>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  add(turn: QueuedTurn): void {
    const turns = this.#byClient.get(turn.clientId);
    if (turns) turns.push(turn);
    else this.#byClient.set(turn.clientId, [turn]);
    this.#size++;
  }

  remove(turn: QueuedTurn): void {
    const turns = this.#byClient.get(turn.clientId) ?? [];
    const index = turns[0] === turn ? 0 : turns.lastIndexOf(turn);
    if (index < 0) return;
    turns.splice(index, 1);
    this.#size--;
    if (turns.length === 0) this.#byClient.delete(turn.clientId);
  }

  /** The oldest turn of the next client, which then goes to the back. */
  next(): QueuedTurn | undefined {
    const [first] = this.#byClient;
    if (!first) return undefined;
    const [clientId, turns] = first;
    this.#byClient.delete(clientId);
    this.#byClient.set(clientId, turns);
    return turns[0];
  }

  newestOfHeaviestClient(): QueuedTurn | undefined {
    let longest: QueuedTurn[] = [];
    for (const turns of this.#byClient.values()) if (turns.length >= longest.length) longest = turns;
    return longest.at(-1);
  }

  oldestOfEachClient(): QueuedTurn[] {
    return Array.from(this.#byClient.values(), ([oldest]) => oldest as QueuedTurn);
  }
}
