import type { Exchange } from "./exchange.js";
import type { HttpWire } from "./http-wire.js";
import type { Wire } from "./wire.js";

/** The events of a background response, which runs on whether or not anyone is streaming it. */
export class BackgroundLog implements Wire {
  readonly #exchange: Exchange;
  readonly #events: [type: string, json: string][] = [];
  readonly #followers = new Set<HttpWire>();
  #ended = false;

  /** Answers `creator` at once with the queued response, or lets it follow the stream. */
  constructor(exchange: Exchange, creator: HttpWire) {
    this.#exchange = exchange;
    if (creator.streaming) this.follow(creator, -1);
    else creator.reply({ ...exchange.response });
  }

  /** Streams the events after sequence number `startingAfter`, past and future. */
  follow(wire: HttpWire, startingAfter: number): void {
    wire.streaming = true;
    for (const [type, json] of this.#events.slice(startingAfter + 1)) wire.send(type, json);
    wire.flush();
    if (this.#ended) wire.end();
    else this.#followers.add(wire);
  }

  cancel(): void {
    if (this.#exchange.over) return;
    this.#exchange.response = { ...this.#exchange.response, status: "cancelled" };
    this.#exchange.cancel();
  }

  send(type: string, json: string): void {
    this.#events.push([type, json]);
    for (const wire of this.#followers) wire.send(type, json);
  }

  flush(): undefined {
    for (const wire of this.#followers) wire.flush();
  }

  addHeaders(): void {}

  end(): void {
    this.#ended = true;
    for (const wire of this.#followers) wire.end();
    this.#followers.clear();
  }

  close(): void {
    this.end();
  }

  reset(): void {
    for (const wire of this.#followers) wire.reset();
  }
}
