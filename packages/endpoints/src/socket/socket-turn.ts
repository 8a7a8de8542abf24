import {
  type Billing,
  type Call,
  type Client,
  createTurn,
  type HeaderMap,
  PendingInputs,
  refusal,
  type Steering,
  type Turn,
  type TurnEvent,
  type TurnFailure,
  type TurnRequest,
} from "@turnpike/core";
import { filter, ReplaySubject, type Subscription, tap } from "rxjs";
import { forward } from "../forward.js";
import type { Connections } from "../limits/connections.js";
import type { InFlightBytes } from "../limits/fair-limit.js";
import { reportRefusal } from "../report-refusal.js";
import { TurnRun } from "../turn-run.js";
import type { Lane } from "./lane.js";

/** Bounds memory: each control frame is kept until the turn ends, to be replayed to every attempt. */
const MAX_CONTROLS = 256;

/** What all turns of one socket have in common. */
export interface SocketFacts {
  readonly connections: Connections;
  readonly call: Call;
  readonly client: Client;
  readonly headers: HeaderMap;
  readonly connectionId: string;
}

/** One `response.create`, and the successors that steering it leads to. Its lane is busy until all have ended. */
export class SocketTurn {
  readonly lane: Lane;
  readonly #socket: SocketFacts;
  readonly #request: TurnRequest;
  readonly #inFlight: InFlightBytes;
  readonly #uploadMs: number;
  readonly #receivedAt = performance.now();
  #onDone: (() => void) | undefined;
  #run: TurnRun | undefined;
  #controls: ReplaySubject<TurnRequest> | undefined;
  #controlCount = 0;
  /** Steers and injects that have been neither used nor refused. `#end` reports those that are left as failed. */
  #openInputs: PendingInputs | undefined;
  #notices: Subscription | undefined;
  #stopped = false;

  constructor(socket: SocketFacts, lane: Lane, request: TurnRequest, inFlight: InFlightBytes, uploadMs: number) {
    this.#uploadMs = uploadMs;
    this.#socket = socket;
    this.lane = lane;
    this.#request = request;
    this.#inFlight = inFlight;
  }

  /** Whether a response is running, so that a control frame has somewhere to go. */
  get isRunning(): boolean {
    return this.#run?.ended === false;
  }

  hasResponse(id: unknown): boolean {
    return this.#run?.responseIds.includes(id as string) ?? false;
  }

  /** Why the create cannot run, if it cannot. */
  fault(): TurnFailure | undefined {
    const message = "A response on a WebSocket cannot run in the background. Leave background out, or use HTTP.";
    return this.#request.isBackground ? refusal(400, "unsupported_parameter", message, "background") : undefined;
  }

  start(onDone: () => void): void {
    this.#onDone = onDone;
    this.#send(this.#request);
  }

  /** @throws TurnFailure when the turn can hold no more. */
  control(frame: TurnRequest, bytes: number): void {
    if (this.#controlCount === MAX_CONTROLS) {
      throw refusal(400, "too_many_frames", `One response takes at most ${MAX_CONTROLS} frames after its create.`);
    }
    this.#inFlight.resizeOrThrow(this.#inFlight.size + bytes);
    this.#controlCount++;
    if (PendingInputs.takes(frame)) {
      this.#openInputs ??= new PendingInputs();
      this.#openInputs.add(frame);
    }
    this.#controls?.next(frame);
  }

  /** Ends the turn, started or not. The client is told of `failure`, if there is one. */
  stop(failure?: TurnFailure): void {
    this.#stopped = true;
    if (failure && this.isRunning) this.#run?.error(failure);
    else if (failure && (!this.#run || this.#notices?.closed === false)) this.#tell(failure);
    this.#run?.cancel();
    this.#notices?.unsubscribe();
    this.#inFlight.release();
  }

  #send(request: TurnRequest, adopts?: Steering, billing?: Billing): void {
    const { connections, call, client, headers, connectionId } = this.#socket;
    this.#controls = new ReplaySubject<TurnRequest>();
    // A steer that was reported as failed must not reach a later attempt, which would use it or report it again.
    const controls = this.#controls.pipe(
      filter((frame) => !PendingInputs.takes(frame) || !!this.#openInputs?.has(frame)),
    );
    const lane = this.lane.name;
    const turn = createTurn({
      call,
      request,
      client,
      headers,
      connectionId,
      via: "websocket",
      lane,
      controls,
      adopts,
      billing,
    });
    if (!adopts) {
      turn.record.delivery.uploadMs = this.#uploadMs;
      turn.record.delivery.queuedMs = Math.round(performance.now() - this.#receivedAt);
    }
    this.#controlCount = 0;
    this.lane.requestId = turn.id;
    this.#run = new TurnRun(connections, turn, this.lane);
    this.#run.start(
      () => this.#afterTurn(turn),
      (notice) => this.#note(notice, turn),
    );
  }

  #note(notice: TurnEvent, { adopts }: Turn): void {
    // A successor's `response.created` says that the accepted input has been used.
    if (adopts && notice.type === "response.created") this.#openInputs = this.#openInputs?.splitOffUnanswered();
    else this.#openInputs?.read(notice);
  }

  #afterTurn(turn: Turn): void {
    turn.adopts?.discard();
    const answer = this.#run?.answer;
    // A policy may have replaced the upstream's ending, or turned it into a failure.
    const steering = answer?.steering ?? turn.record.ending?.steering;
    // No successor may carry on from a response that the client did not get. Its steers are reported as failed.
    if (!answer) steering?.discard();
    if (!answer && steering?.outcome !== "failed") this.#end(undefined);
    else if (steering && !this.#stopped) this.#follow(turn, steering);
    else this.#end(steering);
  }

  #follow(turn: Turn, steering: Steering): void {
    let hasSuccessor = false;
    const pass = (notice: TurnEvent): void => {
      this.#openInputs?.read(notice);
      forward(notice, turn, this.lane);
    };
    const notices = steering.notices.pipe(tap(pass)).subscribe({
      error: (error) => this.#tell(error),
      complete: () => {
        hasSuccessor = steering.outcome === "started";
      },
    });
    this.#notices = notices;
    notices.add(() => {
      if (!hasSuccessor || this.#stopped) return this.#end(steering);
      const request = turn.request.with({ previous_response_id: steering.responseId, input: steering.input });
      // It runs on the model that answered, which may be a fallback.
      this.#send(request, steering, turn.record.allAttempts.findLast(({ ending }) => ending)?.billing);
    });
  }

  #end(steering: Steering | undefined): void {
    steering?.discard();
    // Pending input stays with the upstream, for the next follow-up.
    const unused = steering?.outcome === "pending" ? this.#openInputs?.splitOffUnanswered() : this.#openInputs;
    for (const notice of unused?.handBack() ?? []) this.lane.event(notice);
    this.#inFlight.release();
    this.#onDone?.();
  }

  #tell(error: unknown): void {
    const { connections, connectionId, client } = this.#socket;
    const rendered = reportRefusal(connections, error, { id: connectionId, via: "websocket", client, toldBy: "frame" });
    this.lane.refuse(rendered, connectionId);
  }
}
