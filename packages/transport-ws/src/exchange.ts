import {
  asFailure,
  PendingInputs,
  type RoutedTurn,
  type Timeouts,
  TurnEvent,
  type TurnFailure,
  type TurnRequest,
  type UpstreamBody,
} from "@turnpike/core";
import { type Subscriber, Subscription, timer } from "rxjs";
import { PendingSteering } from "./pending-steering.js";
import type { Checkout } from "./socket-cache.js";
import { broken, tooLarge } from "./socket-failures.js";
import { RESET, type SocketListener, type UpstreamSocket } from "./upstream-socket.js";

const MESSAGE_TOO_BIG = 1009;
/** An upstream with a 16 MiB limit may drop the connection before its close frame can be read. */
const SUSPECT_BYTES = 15 * 1024 * 1024;
const RESPONSE_AFTER_LATE_ANSWER_MS = 2000;

/** One turn's use of a socket, from its request to the moment when the socket is cached, kept for a steer or closed. */
export class Exchange implements SocketListener {
  readonly #turn: RoutedTurn;
  readonly #subscriber: Subscriber<TurnEvent>;
  readonly #checkout: Checkout;
  readonly #socket: UpstreamSocket;
  readonly #timeouts: Timeouts;
  /** Open for as long as the socket is this turn's. */
  readonly #whileOwned = new Subscription();
  #inputs: PendingInputs | undefined;
  #phase: "upload" | "response" = "upload";
  /** The size of the request, until an answer shows that the upstream took it. */
  #unansweredBytes = 0;
  #wasInterrupted = false;
  /** Frames that were passed on and may yet be refused. Steers and injects are in `#inputs` instead. */
  #unansweredFrames = 0;
  /** A steer or an inject went up behind such a frame, so an error that names nothing may be about either. */
  #areErrorsAmbiguous = false;
  /** An error that was dropped as a late answer may have been the refusal of a steer or an inject. */
  #mayHaveDroppedRefusal = false;

  constructor(
    turn: RoutedTurn,
    subscriber: Subscriber<TurnEvent>,
    checkout: Checkout,
    socket: UpstreamSocket,
    timeouts: Timeouts,
    inputs?: PendingInputs,
  ) {
    this.#turn = turn;
    this.#subscriber = subscriber;
    this.#checkout = checkout;
    this.#socket = socket;
    this.#timeouts = timeouts;
    this.#inputs = inputs;
    socket.listen(this);
    this.#whileOwned.add(turn.flow.watch((isPaused) => socket.setPaused(isPaused)));
    // There is no frame that cancels a response: only closing the socket does.
    subscriber.add(() => this.#drop());
  }

  send(body: UpstreamBody): void {
    this.#unansweredBytes = body.byteLength;
    this.#socket.send(body, () => this.endUpload());
  }

  /** Reports the end of the upload, once, and lets the client's later frames follow it. */
  endUpload(): void {
    if (this.#phase !== "upload" || this.#whileOwned.closed) return;
    this.#phase = "response";
    this.#turn.record.note({ sentAt: this.#turn.record.now() });
    this.#subscriber.next(TurnEvent.uploaded);
    if (this.#whileOwned.closed) return;
    const next = (frame: TurnRequest): void => this.#passOn(frame);
    this.#whileOwned.add(
      this.#turn.controls.subscribe({ next, error: (error) => this.#subscriber.error(asFailure(error)) }),
    );
  }

  onEvent(received: TurnEvent): void {
    // An ambiguous error ends the response and its socket, so no input that is handed back can still be used.
    const event = (this.#areErrorsAmbiguous ? undefined : this.#inputs?.asRefusal(received)) ?? received;
    if (event.kind === "out-of-band") {
      this.#inputs?.read(event);
      if (this.#inputs?.hasAccepted) this.#turn.record.commit();
      if (event.type === "response.inject.created") this.#turn.record.contextChanged = true;
      if (event.type.startsWith("content_part_buffer.") && this.#unansweredFrames > 0) this.#unansweredFrames--;
    } else if (this.#unansweredBytes > 0) {
      if (this.#isLeftOver(event)) throw broken("ended its last response a second time");
      this.endUpload();
      this.#unansweredBytes = 0;
    }
    if (event.kind === "terminal") this.#finish(event);
    else this.#subscriber.next(event);
  }

  /** An error frame was dropped as being about an earlier turn. If no response follows, retry on a new socket. */
  onLateAnswer(): void {
    this.#mayHaveDroppedRefusal ||= this.#inputs?.hasUnanswered === true;
    const giveUp = (): void => {
      if (this.#unansweredBytes > 0)
        this.#socket.fail(broken("sent an error that may have been about an earlier frame"));
    };
    this.#whileOwned.add(timer(RESPONSE_AFTER_LATE_ANSWER_MS).subscribe(giveUp));
  }

  onFailure(failure: TurnFailure, closeCode?: number): void {
    const bytes = this.#unansweredBytes;
    const isTooLarge = closeCode === MESSAGE_TOO_BIG ? bytes > 0 : closeCode === RESET && bytes > SUSPECT_BYTES;
    this.#drop();
    this.#subscriber.error(isTooLarge ? tooLarge(bytes) : failure.with({ phase: this.#phase }));
  }

  /** Whether the first event repeats the previous response's ending, which would be mistaken for this turn's answer. */
  #isLeftOver(event: TurnEvent): boolean {
    const { lastResponseId } = this.#socket;
    return event.kind === "terminal" && lastResponseId !== undefined && event.responseId === lastResponseId;
  }

  #passOn(frame: TurnRequest): void {
    const type = frame.get("type");
    if (PendingInputs.takes(frame)) {
      this.#inputs ??= new PendingInputs();
      this.#inputs.add(frame);
      this.#areErrorsAmbiguous ||= this.#unansweredFrames > 0;
    }
    if (type === "response.interrupt") {
      // A second interrupt would come too late, and the upstream's error for it could reach the next turn.
      if (this.#wasInterrupted) return;
      this.#wasInterrupted = true;
    } else if (type !== "response.steer") {
      this.#turn.record.commit();
      // An inject changes nothing until the upstream says that it took it.
      if (type !== "response.inject") this.#turn.record.contextChanged = true;
    }
    if (!PendingInputs.takes(frame)) this.#unansweredFrames++;
    const bytes = frame.with({ stream_id: undefined }).bytes();
    this.#socket.send({ chunks: [bytes], byteLength: bytes.length });
  }

  /** Releases the socket before it emits the terminal event, since a subscriber may start the next turn at once. */
  #finish(terminal: TurnEvent): void {
    if (this.#whileOwned.closed) return;
    if (!terminal.isAnswer) this.#drop();
    this.#subscriber.next(terminal.isAnswer ? this.#settle(terminal) : terminal);
    this.#subscriber.complete();
  }

  #settle(terminal: TurnEvent): TurnEvent {
    const { response, responseId } = terminal;
    const socket = this.#socket;
    socket.lastResponseId = responseId;
    this.#whileOwned.unsubscribe();
    socket.setPaused(false);
    const wasObeyed = this.#wasInterrupted && response?.object("incomplete_details")?.get("reason") === "interrupted";
    socket.lateAnswers.expect(this.#unansweredFrames - (wasObeyed ? 1 : 0));
    if (this.#inputs?.isEmpty === false) {
      const steered = { account: this.#turn.account, responseId: responseId ?? "" };
      const steering = new PendingSteering(steered, this.#checkout, socket, this.#inputs, this.#timeouts);
      if (this.#mayHaveDroppedRefusal) steering.onLateAnswer();
      return terminal.withFacts({ steering });
    }
    this.#checkout.release();
    return terminal;
  }

  #drop(): void {
    if (this.#whileOwned.closed) return;
    this.#whileOwned.unsubscribe();
    this.#socket.close();
    this.#checkout.release();
  }
}
