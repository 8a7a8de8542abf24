import { hash } from "node:crypto";

/** Of a tool's name, a call's id, a cache key and a user's identifier. */
const MAX_LENGTH = 64;
const HASH_LENGTH = 16;
const REPEAT_SUFFIX = /_again\d+$/;

/** The text itself if the upstream takes its length, and else its start and a hash of all of it. */
export function shortened(text: string): string {
  return text.length <= MAX_LENGTH ? text : hashed(text);
}

/** The same, where only letters, digits, `_` and `-` are taken. */
export function identifier(text: string): string {
  return /^[\w-]+$/.test(text) ? shortened(text) : hashed(text);
}

function hashed(text: string): string {
  const start = text.slice(0, MAX_LENGTH - HASH_LENGTH - 1).replace(/[^\w-]/g, "_");
  return `${start}_${hash("sha256", text).slice(0, HASH_LENGTH)}`;
}

/** One request's tool names and call ids, between the client's form and the upstream's. */
export class CallNames {
  readonly #clientToolNames = new Map<string, string>();
  readonly #clientCallIds = new Set<string>();

  toolForUpstream(name: string): string {
    const upstreamName = identifier(name);
    if (upstreamName !== name) this.#clientToolNames.set(upstreamName, name);
    return upstreamName;
  }

  toolForClient(name: string): string {
    return this.#clientToolNames.get(name) ?? name;
  }

  idForUpstream(id: string): string {
    this.#clientCallIds.add(id);
    return shortened(id.replace(REPEAT_SUFFIX, ""));
  }

  /** Some servers number the calls of each response from 0, and Claude Code loses a call whose id it has seen before. */
  idForClient(id: string): string {
    let unique = id;
    for (let repeat = 1; this.#clientCallIds.has(unique); repeat++) unique = `${id}_again${repeat}`;
    this.#clientCallIds.add(unique);
    return unique;
  }
}
