import type { SharedMap, SharedMapOptions } from "@turnpike/core";
import type { Entry, Peer, Space } from "./entry.js";
import { COUNTERS, ReplicatedCounters } from "./replicated-counters.js";
import { ReplicatedMap } from "./replicated-map.js";

const FORGET_EVERY_MS = 300_000;

/** This process's copy of every map and counter. It passes news from any side on to the other sides. */
export class Replica {
  readonly counters = new ReplicatedCounters((entry) => this.#publish(entry));
  readonly spaces = new Map<string, Space>([[COUNTERS, this.counters]]);
  readonly peers: Peer[] = [];
  #forgetAt = Date.now() + FORGET_EVERY_MS;

  readonly map = <Value>(name: string, options: SharedMapOptions = {}): SharedMap<Value> => {
    const map = this.#space(`map:${name}`) as ReplicatedMap<Value>;
    map.configure(options);
    return map;
  };

  receive(entry: Entry, from: Peer): void {
    if (entry.keepUntil > Date.now()) this.#spread(entry, from);
  }

  #publish(entry: Entry): void {
    this.#spread(entry, undefined);
    const now = Date.now();
    if (now < this.#forgetAt) return;
    this.#forgetAt = now + FORGET_EVERY_MS;
    // An expired entry that nobody reads again would stay for good where no size bound pushes it out.
    for (const space of this.spaces.values()) if (space.maxEntries === undefined) space.snapshot();
  }

  #spread(entry: Entry, from: Peer | undefined): void {
    if (!this.#space(entry.space).merge(entry)) return;
    for (const peer of this.peers) if (peer !== from) peer.send(entry, from === undefined);
  }

  #space(name: string): Space {
    const space = this.spaces.get(name) ?? new ReplicatedMap(name, (entry) => this.#publish(entry));
    this.spaces.set(name, space);
    return space;
  }
}
