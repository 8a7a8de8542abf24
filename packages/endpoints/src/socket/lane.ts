import { type Flow, type HeaderMap, isCodexClient, REPLY, type RenderedFailure, TurnEvent } from "@turnpike/core";
import type { Outbox } from "../outbox.js";
import type { TurnSink } from "../turn-run.js";
import { addMessage, laneStamp } from "./frames.js";

/** Writes the events of one `stream_id` to a client's socket. Creates without a `stream_id` share one lane. */
export class Lane implements TurnSink {
  readonly name: string | undefined;
  readonly takesHeaders = false;
  /** The id of the running turn, which its error frame carries as `x-request-id`. */
  requestId: string | undefined;
  readonly #outbox: Outbox;
  readonly #clientHeaders: HeaderMap;
  readonly #stamp: Buffer | undefined;

  constructor(name: string | undefined, outbox: Outbox, clientHeaders: HeaderMap) {
    this.name = name;
    this.#outbox = outbox;
    this.#clientHeaders = clientHeaders;
    this.#stamp = name === undefined ? undefined : laneStamp(name);
  }

  get flow(): Flow {
    return this.#outbox.flow;
  }

  event(event: TurnEvent): boolean {
    addMessage(this.#outbox, event.bytes, this.#stamp);
    this.#outbox.send();
    return true;
  }

  /** On a socket Codex takes its own headers, such as the turn state, from an event. */
  headers(headers: HeaderMap): void {
    if (!isCodexClient(this.#clientHeaders) || !Object.keys(headers).some((name) => name.startsWith("x-codex-")))
      return;
    this.event(TurnEvent.of({ type: "response.metadata", headers }));
  }

  finish(terminal: TurnEvent): void {
    if (terminal.type === REPLY) throw new TypeError("A turn on a socket must end with an event, not a JSON reply.");
    this.event(terminal);
  }

  fail(failure: RenderedFailure): void {
    this.refuse(failure, this.requestId);
  }

  refuse(failure: RenderedFailure, requestId: string | undefined): void {
    const frame = failure.frame();
    const headers = { ...failure.headers, "x-request-id": requestId };
    this.event(frame.type === "error" ? frame.with({ headers }) : frame);
  }
}
