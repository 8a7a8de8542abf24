import { batchesOf } from "../backlog.js";
import type { Connection } from "./connection.js";
import type { Link } from "./link.js";

const SEND_AFTER_MS = 20;

type Send<Item> = (connection: Connection, batch: Item[]) => Promise<unknown>;

/** Gathers a few milliseconds of writes into one command. While Redis is down it keeps nothing. */
export class Outbox<Item> {
  readonly #link: Link;
  readonly #send: Send<Item>;
  readonly #items = new Map<string, Item>();
  #sent: Promise<unknown> = Promise.resolve();

  constructor(link: Link, send: Send<Item>) {
    this.#link = link;
    this.#send = send;
  }

  add(key: string, item: Item): void {
    if (!this.#link.connection) return;
    if (this.#items.size === 0) setTimeout(() => this.flush(), SEND_AFTER_MS).unref();
    this.#items.set(key, item);
  }

  /** Resolves when all that was added so far has arrived or failed. */
  flush(): Promise<unknown> {
    const items = [...this.#items.values()];
    this.#items.clear();
    this.#sent = this.#sent.then(() => this.#link.attempt((connection) => this.sendNow(connection, items)));
    return this.#sent;
  }

  async sendNow(connection: Connection, items: readonly Item[]): Promise<void> {
    for (const batch of batchesOf(items)) await this.#send(connection, batch);
  }
}
