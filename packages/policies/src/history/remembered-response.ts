import type { Conversation } from "./history.js";

/** A response that a follow-up may name, and where it lives. */
export interface Parent {
  readonly id: string;
  readonly accountId: string | undefined;
  /** Whether that account can load it by its id. If not, only the socket that made it can. */
  readonly isStored: boolean;
  readonly sessionKey: string | undefined;
}

/**
 * A response whose whole context is known: its parent's, then what it added.
 * Each buffer is the content of a JSON list, without the brackets.
 */
export interface RememberedResponse extends Parent {
  readonly conversation: Conversation;
  /** The session, lane and thread that it was made in. */
  readonly thread: string;
  /** Whether another conversation has a response of the same id, as when an upstream counts from 1 on each socket. */
  sharesId: boolean;
  readonly parent: RememberedResponse | undefined;
  /** The parent's output in the form in which the client sent it back. It stands in for that output. */
  readonly echo: Buffer | undefined;
  readonly input: Buffer;
  readonly output: Buffer;
  /** A digest of the other fields. Only a response that saw exactly what a client sent in full has one. */
  readonly settings: string | undefined;
  /** Steering input that the upstream puts before that of the next follow-up. */
  queued: Buffer | undefined;
  /** No turn may go on from it, as when its client has deleted it. Its children still need its items. */
  isForgotten: boolean;
}

export function isLink(parent: Parent): parent is RememberedResponse {
  return "conversation" in parent;
}

/** The links from the root down to `last`. */
export function chainOf(last: RememberedResponse): RememberedResponse[] {
  const chain: RememberedResponse[] = [];
  for (let link: RememberedResponse | undefined = last; link; link = link.parent) chain.push(link);
  return chain.reverse();
}

/** Everything that the model had seen and said when `last` ended. Nothing is copied. */
export function contextOf(last: RememberedResponse): Buffer[] {
  return chainOf(last).flatMap((link, index, chain) => {
    const said = chain[index + 1]?.echo ?? link.output;
    return link.queued ? [link.input, said, link.queued] : [link.input, said];
  });
}
