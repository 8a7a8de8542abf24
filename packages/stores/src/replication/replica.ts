import type { SharedMap, SharedMapOptions } from "@turnpike/core";
import { purgeTime } from "../purge-time.js";
import type { Entry, ReplicationTarget, Space } from "./entry.js";
import { COUNTERS, ReplicatedCounters } from "./replicated-counters.js";
import { ReplicatedMap } from "./replicated-map.js";

const FORGET_EVERY_MS = 300_000;

/** This process's copy of every map and counter. A change from this process, the disk or Redis is passed on to the others. */
export class Replica {
  readonly counters = new ReplicatedCounters((entry) => this.#publish(entry));
  readonly spaces = new Map<string, Space>([[COUNTERS, this.counters]]);
  readonly targets: ReplicationTarget[] = [];
  #forgetAt = performance.now() + FORGET_EVERY_MS;

  readonly map = <Value>(name: string, options: SharedMapOptions = {}): SharedMap<Value> => {
    const map = this.#space(`map:${name}`) as ReplicatedMap<Value>;
    map.configure(options);
    return map;
  };

  receive(entry: Entry, from: ReplicationTarget): void {
    if (entry.keepUntil > purgeTime()) this.#spread(entry, from);
  }

  #publish(entry: Entry): void {
    this.#spread(entry, undefined);
    const now = performance.now();
    if (now < this.#forgetAt) return;
    this.#forgetAt = now + FORGET_EVERY_MS;
    // An expired entry that nobody reads again would stay for good where no size bound pushes it out.
    for (const space of this.spaces.values()) if (space.maxEntries === undefined) space.snapshot();
  }

  #spread(entry: Entry, from: ReplicationTarget | undefined): void {
    if (!this.#space(entry.space).merge(entry)) return;
    for (const target of this.targets) if (target !== from) target.send(entry, from === undefined);
  }

  #space(name: string): Space {
    const space = this.spaces.get(name) ?? new ReplicatedMap(name, (entry) => this.#publish(entry));
    this.spaces.set(name, space);
    return space;
  }
}
