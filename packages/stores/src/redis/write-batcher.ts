import { batchesOf } from "../backlog.js";
import type { RedisConnection } from "./connection.js";
import type { Reconnector } from "./reconnector.js";

const SEND_AFTER_MS = 20;

type Send<Item> = (connection: RedisConnection, batch: Item[]) => Promise<unknown>;

/** Gathers a few milliseconds of writes into one command. While Redis is down it keeps nothing. */
export class WriteBatcher<Item> {
  readonly #reconnector: Reconnector;
  readonly #send: Send<Item>;
  readonly #items = new Map<string, Item>();
  #sent: Promise<unknown> = Promise.resolve();

  constructor(reconnector: Reconnector, send: Send<Item>) {
    this.#reconnector = reconnector;
    this.#send = send;
  }

  add(key: string, item: Item): void {
    if (!this.#reconnector.connection) return;
    if (this.#items.size === 0) setTimeout(() => this.flush(), SEND_AFTER_MS).unref();
    this.#items.set(key, item);
  }

  /** Resolves when all that was added so far has arrived or failed. */
  flush(): Promise<unknown> {
    const items = [...this.#items.values()];
    this.#items.clear();
    this.#sent = this.#sent.then(() => this.#reconnector.attempt((connection) => this.sendNow(connection, items)));
    return this.#sent;
  }

  async sendNow(connection: RedisConnection, items: readonly Item[]): Promise<void> {
    for (const batch of batchesOf(items)) await this.#send(connection, batch);
  }
}
