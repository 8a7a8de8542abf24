import type { NewItems, ResponseLocation } from "@turnpike/core";
import type { Conversation } from "./history-cache.js";
import type { ResentRequest } from "./resent-request.js";

/** A response that a follow-up may name. */
export interface RememberedResponse {
  readonly id: string;
  readonly clientId: string;
  location: ResponseLocation;
  /** Its record in the history store. It has none without a store, or if the gateway does not know its whole context. */
  recordId: string | undefined;
  /** The size of its whole context. */
  contextBytes: number;
  /** Absent once it has been evicted. A follow-up can then still reach the socket or account that has the response. */
  content: Content | undefined;
  /** Set while it is the last answer to a client that resends everything. */
  resent: ResentRequest | undefined;
  /** Whether another conversation has a response of the same id, as when an upstream counts from 1 on each socket. */
  sharesId: boolean;
}

/** A response's own items. If they are in memory, so are those of all its ancestors. */
export interface Content extends NewItems {
  readonly conversation: Conversation;
  readonly parent: RememberedResponse | undefined;
  /** From a client that resends everything: all that its input had beyond the last one, which ends with `input`. */
  readonly appended: Buffer | undefined;
  queued: Buffer;
}

export type ResponseInMemory = RememberedResponse & { readonly content: Content };

export const NO_ITEMS: Buffer = Buffer.alloc(0);

export function newResponse(
  clientId: string,
  id: string,
  location: ResponseLocation,
  recordId?: string,
  contextBytes = 0,
): RememberedResponse {
  return { id, clientId, location, recordId, contextBytes, content: undefined, resent: undefined, sharesId: false };
}

export function isInMemory(response: RememberedResponse | undefined): response is ResponseInMemory {
  return response?.content !== undefined;
}

/** The responses from the first of the conversation down to `last`. */
export function chainOf(last: RememberedResponse): ResponseInMemory[] {
  if (!isInMemory(last)) throw new Error("A turn's input was read after the turn had ended and left history.");
  const chain: ResponseInMemory[] = [];
  for (let step: RememberedResponse | undefined = last; isInMemory(step); step = step.content.parent) chain.push(step);
  return chain.reverse();
}

/** Everything that the model had seen and said when `last` ended. Nothing is copied. */
export function contextOf(last: RememberedResponse): Buffer[] {
  return chainOf(last).flatMap(({ content }) => [content.input, content.output, content.queued]);
}

/** A key for a name that is unique only within its scope, such as a response id within a client. */
export function within(scope: string | undefined, name: string): string {
  return `${scope?.length}:${scope}${name}`;
}
