import type { Account, Item, PendingInputs, Steering, Timeouts, TurnEvent, TurnFailure } from "@turnpike/core";
import { ReplaySubject } from "rxjs";
import type { Checkout } from "./socket-cache.js";
import { broken } from "./socket-failures.js";
import type { SocketListener, UpstreamSocket } from "./upstream-socket.js";

/** A successor's socket, for the turn that adopts it. */
export interface Handover {
  readonly checkout: Checkout;
  readonly socket: UpstreamSocket;
  /** The steers and injects that the upstream has yet to answer. */
  readonly inputs: PendingInputs;
  /** Gives the socket's new listener the events that arrived before the handover. */
  replay(): void;
}

/**
 * Keeps a socket after a steered response, until the upstream starts a successor, queues the input or hands it back.
 * An inject that crossed the terminal event is waited for likewise, or its answer would reach no one or the next turn.
 * It waits `firstEventMs` for that, and then as long again, plus `queueMs`, for a turn to adopt the successor.
 */
export class PendingSteering implements Steering, SocketListener {
  readonly account: Account;
  readonly responseId: string;
  readonly notices = new ReplaySubject<TurnEvent>();
  outcome: Steering["outcome"];
  readonly #socket: UpstreamSocket;
  readonly #inputs: PendingInputs;
  readonly #timeouts: Timeouts;
  /** The successor's events that had been read already when the socket was paused. */
  readonly #backlog: TurnEvent[] = [];
  #failure: TurnFailure | undefined;
  /** Unset once the socket is someone else's, or closed. */
  #checkout: Checkout | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    steered: Pick<Steering, "account" | "responseId">,
    checkout: Checkout,
    socket: UpstreamSocket,
    inputs: PendingInputs,
    timeouts: Timeouts,
  ) {
    this.account = steered.account;
    this.responseId = steered.responseId;
    this.#checkout = checkout;
    this.#socket = socket;
    this.#inputs = inputs;
    this.#timeouts = timeouts;
    socket.listen(this);
    this.#discardAfter(timeouts.firstEventMs);
  }

  /** @throws TurnFailure unless a successor has started and its socket is still held. */
  static handOver(steering: Steering | undefined): Handover {
    const isReady = steering instanceof PendingSteering && steering.outcome === "started";
    const checkout = isReady && steering.#letGo();
    if (!checkout) throw broken("of the steered response is gone");
    const socket = steering.#socket;
    socket.setPaused(false);
    const replay = (): void => {
      for (const event of steering.#backlog.splice(0)) socket.deliver(event);
      if (steering.#failure) socket.fail(steering.#failure);
    };
    return { checkout, socket, inputs: steering.#inputs.splitOffUnanswered(), replay };
  }

  get input(): Item[] {
    return this.outcome === "failed" ? [] : this.#inputs.acceptedInput;
  }

  discard(): void {
    const checkout = this.#letGo();
    if (!checkout) return;
    this.#socket.close();
    checkout.release();
    this.#backlog.length = 0;
    if (!this.outcome) this.#conclude("failed");
  }

  onEvent(event: TurnEvent): void {
    if (this.outcome) this.#backlog.push(event);
    else if (event.kind === "out-of-band") this.#readNotice(event);
    else if (event.kind === "preamble" && this.#inputs.hasAccepted) this.#awaitAdoption(event);
    else this.discard();
  }

  /** The error may have been the refusal of a steer, and then nothing more would come. */
  onLateAnswer(): void {
    if (!this.outcome && this.#inputs.hasUnanswered) this.discard();
  }

  onFailure(failure: TurnFailure): void {
    if (this.outcome) this.#failure = failure;
    else this.discard();
  }

  #readNotice(notice: TurnEvent): void {
    this.#inputs.read(notice);
    if (!this.#inputs.isSettled) {
      this.notices.next(notice);
      return;
    }
    // The follow-up that this notice prompts must find the socket in the cache.
    this.#letGo()?.release();
    this.#conclude(this.#inputs.isEmpty ? "failed" : "pending", notice);
  }

  #awaitAdoption(created: TurnEvent): void {
    this.#backlog.push(created);
    this.#socket.setPaused(true);
    this.#discardAfter(this.#timeouts.firstEventMs + this.#timeouts.queueMs);
    this.#conclude("started");
  }

  #conclude(outcome: Steering["outcome"], lastNotice?: TurnEvent): void {
    this.outcome = outcome;
    if (lastNotice) this.notices.next(lastNotice);
    this.notices.complete();
  }

  #discardAfter(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.discard(), delayMs).unref();
  }

  #letGo(): Checkout | undefined {
    const checkout = this.#checkout;
    this.#checkout = undefined;
    clearTimeout(this.#timer);
    return checkout;
  }
}
