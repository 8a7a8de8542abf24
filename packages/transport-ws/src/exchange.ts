import {
  asFailure,
  PendingInputs,
  type Phase,
  type RoutedTurn,
  type Timeouts,
  TurnEvent,
  type TurnFailure,
  type TurnRequest,
  type UpstreamBody,
} from "@turnpike/core";
import { type Subscriber, Subscription } from "rxjs";
import type { Lease } from "./socket-cache.js";
import { broken, tooLarge } from "./socket-failures.js";
import { SteeringHold } from "./steering-hold.js";
import { RESET, type SocketListener, type UpstreamSocket } from "./upstream-socket.js";

const MESSAGE_TOO_BIG = 1009;
/** An upstream with a 16 MiB limit may drop the connection before its close frame can be read. */
const SUSPECT_BYTES = 15 * 1024 * 1024;

/** One turn's use of a socket, from its request to the moment when the socket is cached, held or closed. */
export class Exchange implements SocketListener {
  readonly #turn: RoutedTurn;
  readonly #subscriber: Subscriber<TurnEvent>;
  readonly #lease: Lease;
  readonly #socket: UpstreamSocket;
  readonly #timeouts: Timeouts;
  /** Open for as long as the socket is this turn's. */
  readonly #tenure = new Subscription();
  #inputs: PendingInputs | undefined;
  #phase: Phase = "upload";
  /** The size of the request, until an answer shows that the upstream took it. */
  #unansweredBytes = 0;
  #wasInterrupted = false;

  constructor(
    turn: RoutedTurn,
    subscriber: Subscriber<TurnEvent>,
    lease: Lease,
    socket: UpstreamSocket,
    timeouts: Timeouts,
    inputs?: PendingInputs,
  ) {
    this.#turn = turn;
    this.#subscriber = subscriber;
    this.#lease = lease;
    this.#socket = socket;
    this.#timeouts = timeouts;
    this.#inputs = inputs;
    socket.listen(this);
    this.#tenure.add(turn.flow.watch((isPaused) => socket.setPaused(isPaused)));
    // There is no frame that cancels a response: only closing the socket does.
    subscriber.add(() => this.#drop());
  }

  send(body: UpstreamBody): void {
    this.#unansweredBytes = body.byteLength;
    this.#socket.send(body, () => this.endUpload());
  }

  /** Reports the end of the upload, once, and lets the client's later frames follow it. */
  endUpload(): void {
    if (this.#phase !== "upload" || this.#tenure.closed) return;
    this.#phase = "response";
    this.#subscriber.next(TurnEvent.uploaded);
    if (this.#tenure.closed) return;
    const next = (frame: TurnRequest): void => this.#passOn(frame);
    this.#tenure.add(
      this.#turn.controls.subscribe({ next, error: (error) => this.#subscriber.error(asFailure(error)) }),
    );
  }

  onEvent(received: TurnEvent): void {
    const event = this.#inputs?.asRefusal(received) ?? received;
    if (event.kind === "out-of-band") {
      this.#inputs?.read(event);
      if (this.#inputs?.hasAccepted) this.#turn.record.commit();
      if (event.type === "response.inject.created") this.#turn.record.contextChanged = true;
    } else if (this.#phase !== "output") {
      if (this.#isLeftOver(event)) throw broken("ended its last response a second time");
      this.endUpload();
      this.#unansweredBytes = 0;
      if (event.kind === "output") this.#phase = "output";
    }
    if (event.kind === "terminal") this.#finish(event);
    else this.#subscriber.next(event);
  }

  onFailure(failure: TurnFailure, closeCode?: number): void {
    const bytes = this.#unansweredBytes;
    const isTooLarge = closeCode === MESSAGE_TOO_BIG ? bytes > 0 : closeCode === RESET && bytes > SUSPECT_BYTES;
    this.#abandon();
    this.#subscriber.error(isTooLarge ? tooLarge(bytes) : failure.with({ phase: this.#phase }));
  }

  /** Whether the first word after the request is an ending of the response before, which would pass for its answer. */
  #isLeftOver(event: TurnEvent): boolean {
    const { lastResponseId } = this.#socket;
    if (event.kind !== "terminal" || this.#unansweredBytes === 0 || lastResponseId === undefined) return false;
    return event.responseId === lastResponseId;
  }

  #passOn(frame: TurnRequest): void {
    const type = frame.get("type");
    if (PendingInputs.takes(frame)) {
      this.#inputs ??= new PendingInputs();
      this.#inputs.add(frame);
    }
    if (type === "response.interrupt") {
      // A second one would come too late, and its error frame could reach the next turn.
      if (this.#wasInterrupted) return;
      this.#wasInterrupted = true;
    } else if (type !== "response.steer") {
      this.#turn.record.commit();
      // An inject changes nothing until the upstream says that it took it.
      if (type !== "response.inject") this.#turn.record.contextChanged = true;
    }
    const bytes = frame.with({ stream_id: undefined }).bytes();
    this.#socket.send({ chunks: [bytes], byteLength: bytes.length });
  }

  /** The next turn may start inside the terminal event's delivery, so the socket is settled first. */
  #finish(terminal: TurnEvent): void {
    if (this.#tenure.closed) return;
    const isAnswer = terminal.type === "response.completed" || terminal.type === "response.incomplete";
    if (!isAnswer) this.#abandon();
    this.#subscriber.next(isAnswer ? this.#settle(terminal) : terminal);
    this.#subscriber.complete();
  }

  #settle(terminal: TurnEvent): TurnEvent {
    const { response, responseId } = terminal;
    const socket = this.#socket;
    socket.lastResponseId = responseId;
    this.#tenure.unsubscribe();
    socket.setPaused(false);
    if (this.#inputs?.isEmpty === false) {
      const steered = { account: this.#turn.account, responseId: responseId ?? "" };
      const steering = new SteeringHold(steered, this.#lease, socket, this.#inputs, this.#timeouts);
      return terminal.withFacts({ steering });
    }
    // An interrupt that came too late may yet get an error frame, which the next turn would take for its own.
    if (this.#wasInterrupted && response?.object("incomplete_details")?.get("reason") !== "interrupted") socket.close();
    this.#lease.release();
    return terminal;
  }

  #abandon(): void {
    this.#drop();
    // A turn that is not committed may be sent again, and its steers with it.
    if (this.#turn.record.committed) for (const notice of this.#inputs?.handBack() ?? []) this.#subscriber.next(notice);
  }

  #drop(): void {
    if (this.#tenure.closed) return;
    this.#tenure.unsubscribe();
    this.#socket.close();
    this.#lease.release();
  }
}
