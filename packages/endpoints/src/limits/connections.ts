import type { IncomingHttpHeaders } from "node:http";
import {
  asFailure,
  ChurnMap,
  type Client,
  type HeaderMap,
  isRefusal,
  type RenderedFailure,
  refusal,
  renderFailure,
  type TurnFailure,
} from "@turnpike/core";
import { EventBatcher } from "../event-batcher.js";
import { logFault } from "../log-fault.js";
import { type EndpointOptions, type FullOptions, withDefaults } from "../options.js";
import { shuttingDown, tooManyConnections } from "../refusals.js";
import { FairLimit, InFlightBytes } from "./fair-limit.js";

/** How long a client has to read its last event before a drain drops it. */
const FAREWELL_MS = 1000;

/** An open client socket or a running HTTP call. */
export interface Connection {
  /** The request id that its client is told. */
  readonly id: string;
  readonly client: Client;
  /** Closes as soon as nothing is running. An HTTP call does so anyway. */
  drain?(): void;
  /** Ends what is running with this failure. */
  abort(failure: TurnFailure): void;
  destroy(): void;
}

/** What all connections share: who is let in, what they hold, and the drain. */
export class Connections {
  readonly options: FullOptions;
  runningTurns = 0;
  readonly batcher: EventBatcher = new EventBatcher({
    isEnabled: () => this.options.settings().batchEvents === true,
    runningTurns: () => this.runningTurns,
  });
  readonly #connections = new ChurnMap<Connection>();
  readonly #slots = new FairLimit(() => this.options.settings().limits.maxConnections);
  readonly #bytes = new FairLimit(() => this.options.settings().limits.maxInFlightBytes);
  #drained: Promise<void> | undefined;
  #onEmpty: (() => void) | undefined;

  constructor(options: EndpointOptions) {
    this.options = withDefaults(options);
  }

  get draining(): boolean {
    return this.#drained !== undefined;
  }

  get count(): number {
    return this.#connections.size;
  }

  get inFlightBytes(): number {
    return this.#bytes.used;
  }

  /** @throws TurnFailure (403) for a browser page whose origin is not listed. */
  checkOrigin({ origin }: IncomingHttpHeaders): void {
    if (origin === undefined || this.options.settings().origins.includes(origin)) return;
    throw refusal(403, "origin_not_allowed", "This browser origin may not call the gateway. Add it to origins.");
  }

  /** @throws TurnFailure (503) during a drain, or when there is no room. */
  add(connection: Connection): void {
    if (this.draining) throw shuttingDown();
    if (!this.#slots.take(connection.client.id, 1)) throw tooManyConnections();
    this.#connections.add(connection.id, connection);
  }

  remove(connection: Connection): void {
    if (!this.#connections.remove(connection.id)) return;
    this.#slots.take(connection.client.id, -1);
    if (this.#connections.size === 0) this.#onEmpty?.();
  }

  trackBytes(client: Client): InFlightBytes {
    return new InFlightBytes(this.#bytes, client.id);
  }

  /** Renders whatever was thrown for the client, and logs it if the gateway is to blame. */
  report(error: unknown, requestId: string, clientHeaders?: HeaderMap): RenderedFailure {
    const failure = asFailure(error);
    // Refusals for load or a drain come in floods, and are no faults.
    if (failure.blame === "gateway" && !(isRefusal(failure) && failure.status === 503))
      logFault(this.options.logger, failure, requestId);
    return renderFailure(failure, clientHeaders);
  }

  drain(): Promise<void> {
    this.#drained ??= new Promise((resolve) => {
      if (this.#connections.size === 0) return resolve();
      let timer = setTimeout(() => {
        timer = setTimeout(() => this.#forEach((connection) => connection.destroy()), FAREWELL_MS);
        this.#forEach((connection) => connection.abort(shuttingDown()));
      }, this.options.settings().timeouts.drainMs);
      this.#onEmpty = () => {
        clearTimeout(timer);
        resolve();
      };
    });
    this.#forEach((connection) => connection.drain?.());
    return this.#drained;
  }

  #forEach(act: (connection: Connection) => void): void {
    for (const connection of this.#connections.members()) act(connection);
  }
}
