import {
  asFailure,
  type ClientReply,
  classifyEvent,
  type Flow,
  isHeartbeat,
  type RenderedFailure,
  type Turn,
  TurnEvent,
  TurnFailure,
} from "@turnpike/core";
import { type Observer, Subscription } from "rxjs";
import { type EventSink, forward } from "./forward.js";
import { showsHostedTool } from "./hosted-tools.js";
import type { Connections } from "./limits/connections.js";
import { SequenceNumbers } from "./sequence-numbers.js";

const KEEPALIVE = TurnEvent.of({ type: "keepalive" });
const KEEPALIVE_CHECKS = 4;

/** Where a turn's events go: a lane of a socket, or an HTTP reply. Exactly one of `finish` and `fail` is called. */
export interface TurnSink extends EventSink {
  /** Paused while the client is behind. The turn has a flow of its own, since policies pause that too. */
  readonly flow: Flow;
  /** Set once an HTTP reply has begun. */
  readonly httpStatus?: number | undefined;
  /** Takes a terminal event that is no failure. It may throw a failure instead. */
  finish(terminal: TurnEvent): void;
  /** `responseId` is the last one that the client was told, or else the turn's own id. */
  fail(failure: RenderedFailure, responseId: string): void;
  /** Ends an HTTP reply without its dialect, when `fail` throws whatever it is given. */
  failPlainly?(failure: RenderedFailure): void;
}

/** Runs one turn for a client, who gets exactly one ending whatever the handler does. */
export class TurnRun implements Observer<TurnEvent> {
  readonly turn: Turn;
  /** The terminal event that the client was sent, unless the turn failed or was cancelled. */
  answer: TurnEvent | undefined;
  readonly #connections: Connections;
  readonly #sink: TurnSink;
  readonly #subscription = new Subscription();
  /** More than one where an attempt was replayed after its preamble had gone out. */
  readonly #created: TurnEvent[] = [];
  readonly #numbers = new SequenceNumbers();
  #hasRunHostedTool = false;
  #keepalive: NodeJS.Timeout | undefined;
  #onReleased: (() => void) | undefined;
  #onNotice: ((event: TurnEvent) => void) | undefined;
  #quietChecks = 0;
  #ended = false;

  constructor(connections: Connections, turn: Turn, sink: TurnSink) {
    this.#connections = connections;
    this.turn = turn;
    this.#sink = sink;
  }

  get ended(): boolean {
    return this.#ended;
  }

  /** The ids that the client has been told, oldest first. */
  get responseIds(): string[] {
    return this.#created.flatMap(idOf);
  }

  /**
   * `onReleased` is called when the turn has ended, by any route, and the handler is unsubscribed.
   * `onNotice` sees each preamble and out-of-band event.
   */
  start(onReleased?: () => void, onNotice?: (event: TurnEvent) => void): void {
    this.#onReleased = onReleased;
    this.#onNotice = onNotice;
    const { flow } = this.turn;
    this.#connections.runningTurns++;
    this.#subscription.add(this.#sink.flow.watch((paused) => (paused ? flow.pause() : flow.resume())));
    try {
      this.#subscription.add(this.#connections.options.handler(this.turn).subscribe(this));
    } catch (error) {
      this.error(error);
    }
  }

  next(event: TurnEvent): void {
    if (this.#ended) return;
    try {
      if (event.kind !== "terminal") this.#pass(event);
      else if (event.failure) this.error(event.failure);
      else {
        this.#sink.finish(event.answeredLocally && event.isAnswer ? this.#numbers.asNext(event) : event);
        this.answer = event;
        this.turn.record.delivery.reply = { httpStatus: this.#sink.httpStatus };
        this.cancel();
      }
    } catch (error) {
      this.error(error);
    }
  }

  error(error: unknown): void {
    if (this.#ended) return;
    this.cancel();
    const { id, call } = this.turn;
    const responseId = this.responseIds.at(-1) ?? call.responseId ?? id;
    try {
      this.#fail(this.#render(error), responseId);
    } catch (unrenderable) {
      const fault = this.#connections.report(unrenderable, id);
      try {
        this.#fail(fault, responseId);
      } catch {
        this.#sink.failPlainly?.(fault);
      }
    }
  }

  complete(): void {
    if (this.#ended) return;
    const message = "The turn ended without a terminal event.";
    this.error(new TurnFailure({ blame: "gateway", phase: "response", message }));
  }

  /** Ends the turn and sends the client nothing. */
  cancel(): void {
    if (this.#ended) return;
    this.#ended = true;
    clearInterval(this.#keepalive);
    // A handler completes right after its terminal event. Unsubscribing in between would look like a client that left.
    queueMicrotask(() => this.#release());
  }

  #render(error: unknown): RenderedFailure {
    const { id, headers } = this.turn;
    // Tells the SDK not to retry, since the upstream would run the hosted tool a second time.
    const failure = this.#hasRunHostedTool ? asFailure(error).with({ mayBeRunning: true }) : error;
    return this.#connections.report(failure, id, headers);
  }

  /** Sends the failure in the form that the sink chooses, and notes what the client got. */
  #fail(rendered: RenderedFailure, responseId: string): void {
    let error: ClientReply["error"] = { code: rendered.body.error.code ?? undefined };
    const asEvent = (event: TurnEvent): TurnEvent => {
      const { status, code } = classifyEvent(event);
      error = { status, code };
      return this.#numbers.asNext(event);
    };
    this.#sink.fail(
      { ...rendered, frame: () => asEvent(rendered.frame()), streamEnd: (id) => asEvent(rendered.streamEnd(id)) },
      responseId,
    );
    this.turn.record.delivery.reply = { httpStatus: this.#sink.httpStatus, error };
  }

  #release(): void {
    try {
      this.#subscription.unsubscribe();
    } catch (error) {
      this.#connections.report(error, this.turn.id);
    }
    this.#connections.runningTurns--;
    this.#onReleased?.();
  }

  #pass(event: TurnEvent): void {
    this.#connections.batcher.noteEvent();
    if (event.kind !== "out-of-band") this.#numbers.note(event);
    if (event.kind === "output") {
      // Only a client that does not stream is still without its headers by now, and has seen nothing of the tool.
      this.#hasRunHostedTool ||= this.#sink.takesHeaders && showsHostedTool(event);
    } else {
      this.#onNotice?.(event);
      if (event.type === "response.created") this.#begin(event);
    }
    if (isHeartbeat(event)) this.#sendKeepalive();
    else if (forward(event, this.turn, this.#sink)) this.#quietChecks = 0;
  }

  /** The SDK's stream helper throws on a keepalive that comes first, and on a heartbeat of any other name. */
  #sendKeepalive(): void {
    try {
      if (this.#created.length > 0) this.#sink.event(this.#numbers.asLast(KEEPALIVE));
    } catch (error) {
      this.error(error);
    }
  }

  /** Starts the keepalives. One interval counts quiet ticks, so that no event has to read the clock or reset a timer. */
  #begin(created: TurnEvent): void {
    this.#created.push(created);
    this.#keepalive ??= setInterval(() => {
      if (++this.#quietChecks <= KEEPALIVE_CHECKS || this.#sink.flow.paused) return;
      this.#quietChecks = 1;
      this.#sendKeepalive();
    }, this.#connections.options.settings().timeouts.keepaliveMs / KEEPALIVE_CHECKS);
  }
}

function idOf(created: TurnEvent): string[] {
  try {
    return created.responseId === undefined ? [] : [created.responseId];
  } catch {
    // Malformed, so the client has no id from it either.
    return [];
  }
}
