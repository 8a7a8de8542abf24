import {
  classifyHandshake,
  classifyNetworkError,
  classifyResponse,
  type EventJson,
  type Phase,
  type RoutedTurn,
  TurnEvent,
  TurnFailure,
} from "@turnpike/core";
import type { Subscriber } from "rxjs";
import { type Fault, SIGNALS, type Signal, TOO_MUCH_FOR_ACCOUNT } from "./faults.js";
import { answerTo, type Body, type Upstream } from "./upstream.js";
import { limitedModel, type Send, type SimItem, type SimTurn, USAGE, type World } from "./world.js";

export interface Connection {
  readonly isSocket: boolean;
  readonly key: number;
  isNew: boolean;
  isDead: boolean;
  lastResponseId: string | undefined;
}

export interface ExchangeParts {
  readonly world: World;
  readonly upstream: Upstream;
  readonly turn: RoutedTurn;
  readonly send: Send;
  readonly connection: Connection;
  readonly body: Body;
  readonly subscriber: Subscriber<TurnEvent>;
  /** Called before the terminal event of a clean ending, since the next turn may start within its delivery. */
  readonly release: () => void;
}

const PHASES: readonly Phase[] = ["connect", "handshake", "upload"];
const FIRST_EVENT = PHASES.length;
/** With the slowest pace added, this is still within the idle timeout. */
const SLOW_MS = 750;
const UNKNOWN_FILE: Fault = { kind: "unknownFile", at: FIRST_EVENT, asResponse: false };

/** Plays one send step by step, from connecting to the terminal event, with its fault in place of one step. */
export class Exchange {
  readonly #parts: ExchangeParts;
  readonly #turn: SimTurn;
  readonly #id: string;
  readonly #context: readonly SimItem[];
  readonly #events: EventJson[];
  readonly #fault: Fault | undefined;
  #step: number;
  #sequence = 0;
  #isHeld = false;
  #isInterrupted = false;

  constructor(parts: ExchangeParts) {
    const { world, upstream, turn, send, connection, body, subscriber } = parts;
    this.#parts = parts;
    this.#turn = world.turn(turn);
    this.#id = `${turn.id}/${this.#turn.sends.indexOf(send)}`;
    this.#context = upstream.read(this.#turn, send, body, connection.lastResponseId);
    this.#events = answerTo(this.#turn, send, this.#id);
    this.#step = connection.isNew ? 0 : 2;
    const fault = this.#turn.plan.faults?.[this.#turn.sends.indexOf(send)] ?? send.account.plan.chronic;
    this.#fault = connection.isDead ? { kind: "reset", at: 0, asResponse: false } : fault;
    subscriber.add(
      turn.flow.watch((isPaused) => {
        if (isPaused || !this.#isHeld) return;
        this.#isHeld = false;
        world.clock.after(0, this.advance);
      }),
    );
  }

  /** At a pace of 0, events come in one burst, as from one read. */
  readonly advance = (): void => {
    const { world, turn, send, subscriber } = this.#parts;
    const { paceMs } = this.#turn.plan;
    do {
      this.#isHeld = turn.flow.paused && this.#step >= FIRST_EVENT;
      if (subscriber.closed || send.fault || this.#isHeld) return;
      this.#play(this.#step++);
    } while (paceMs === 0 && this.#step !== FIRST_EVENT);
    if (!subscriber.closed) world.clock.after(paceMs, this.advance);
  };

  #play(step: number): void {
    const { turn, send, connection, subscriber } = this.#parts;
    const event = this.#events[step - FIRST_EVENT];
    const isLast = step >= FIRST_EVENT && !event;
    const lacksFile = step === FIRST_EVENT && this.#parts.world.lacksFile(send.account, this.#turn);
    const fault = lacksFile ? UNKNOWN_FILE : this.#fault;
    if (fault && (step >= fault.at || isLast) && this.#canStrike(fault, step)) this.#strike(fault, step);
    else if (step === 1) this.#shakeHands();
    else if (isLast && !turn.call.streams) this.#reply();
    else if (step === 2) {
      subscriber.next(TurnEvent.uploaded);
      if (!connection.isSocket) return;
      const obey = (): void => {
        this.#isInterrupted = this.#turn.plan.act?.kind === "interrupt";
      };
      subscriber.add(turn.controls.subscribe(obey));
    } else if (isLast || this.#isInterrupted) this.#finish();
    else if (event) {
      if (event.type === "response.output_item.done") send.said.push(event.item as SimItem);
      this.#emit(event);
    }
  }

  #shakeHands(): void {
    const { turn, send, connection, subscriber } = this.#parts;
    const { route } = send.account.plan;
    const refuse = (fault: Send["fault"], failure: TurnFailure): void => {
      send.fault = fault;
      subscriber.error(failure);
    };
    if (!connection.isSocket) {
      if (route === "plainSockets") refuse("httpRefused", classifyResponse(403, {}, ""));
    } else if (route === "noSockets") refuse("socketsRefused", classifyHandshake(403, {}, ""));
    else if (route !== "open" && turn.offersDeflate) refuse("deflateRefused", classifyHandshake(400, {}, ""));
    else subscriber.next(TurnEvent.ofHeaders({}));
  }

  #finish(): void {
    const { upstream, send, connection, body, subscriber, release } = this.#parts;
    const { answer } = this.#turn.plan;
    upstream.keep(this.#id, send, body, this.#context);
    connection.lastResponseId = this.#id;
    send.isAnswered = true;
    release();
    const type = this.#isInterrupted || answer === "incomplete" ? "response.incomplete" : "response.completed";
    const output = answer === "emptyTerminalOutput" ? [] : send.said;
    this.#emit({ type, response: { id: this.#id, output, usage: USAGE } });
    subscriber.complete();
  }

  /** A fetched response shows its usage again, which must not count twice. */
  #reply(): void {
    const { world, turn, send, subscriber, release } = this.#parts;
    const { kind, responseId = this.#id } = turn.call;
    if (kind === "delete") world.storedOn.delete(responseId);
    send.isAnswered = true;
    release();
    const reply = { id: responseId, usage: USAGE, from: this.#id, sequence_number: 0 };
    subscriber.next(TurnEvent.ofReply(Buffer.from(JSON.stringify(reply))));
    subscriber.complete();
  }

  #canStrike({ kind }: Fault, step: number): boolean {
    const { connection, body } = this.#parts;
    if (kind === "reset") return true;
    if (kind === "tooLarge") return connection.isSocket && step === 2;
    if (kind === "slow") return step === FIRST_EVENT && !this.#parts.send.wasSlow;
    if (kind === "stall") return step >= 2;
    if (kind === "expiredToken" && this.#turn.sends.some(({ fault }) => fault === kind)) return false;
    if (step < FIRST_EVENT)
      return (
        step === 1 &&
        kind in SIGNALS &&
        !TOO_MUCH_FOR_ACCOUNT.includes(kind) &&
        ![400, 424].includes(SIGNALS[kind as "spent"].status)
      );
    if (kind === "unknownFile") return this.#parts.world.lacksFile(this.#parts.send.account, this.#turn);
    if (kind === "socketAged") return connection.isSocket;
    if (kind === "lostParent") return body.previous_response_id !== undefined;
    return kind !== "rejectedReasoning" || this.#context.some(({ type }) => type === "reasoning");
  }

  #strike({ kind, asResponse }: Fault, step: number): void {
    const { send, connection, subscriber } = this.#parts;
    const phase = PHASES[step] ?? "response";
    const message = "A simulated fault.";
    send.fault = kind;
    if (kind === "reset")
      subscriber.error(
        classifyNetworkError({ code: "ECONNRESET" }, step === 1 && !connection.isSocket ? "connect" : phase),
      );
    else if (kind === "cut") subscriber.complete();
    else if (kind === "garbage")
      subscriber.error(new TurnFailure({ blame: "socket", reason: "protocol", phase, message }));
    else if (kind === "tooLarge")
      subscriber.error(new TurnFailure({ blame: "route", reason: "too_large", phase, message }));
    else if (kind === "slow") this.#parts.world.clock.after(SLOW_MS, () => this.#catchUp(step));
    else if (kind !== "stall") this.#signal(SIGNALS[kind], step, asResponse);
  }

  #catchUp(step: number): void {
    const { send, subscriber } = this.#parts;
    if (subscriber.closed) return;
    send.fault = undefined;
    send.wasSlow = true;
    this.#step = step;
    this.advance();
  }

  #signal({ status, code, message, outMs = 0 }: Signal, step: number, asResponse: boolean): void {
    const { world, send, connection, subscriber } = this.#parts;
    const { account, fault } = send;
    const until = outMs > 10_000 ? "outUntil" : "limitedUntil";
    if (fault === "longLimit")
      account.outUntilByModel.set(limitedModel(this.#turn, send.model || undefined), world.clock.now + outMs);
    else if (outMs > 0) account[until] = Math.max(account[until], world.clock.now + outMs);
    if (fault === "rejectedReasoning") this.#turn.session.hadReasoningRejected = true;

    const error = { code, message };
    if (step < FIRST_EVENT || !this.#turn.call.streams) {
      subscriber.error(
        (connection.isSocket ? classifyHandshake : classifyResponse)(status, {}, JSON.stringify({ error })),
      );
      return;
    }
    // Only its status tells what an unknown error is, and a failed response has none.
    this.#emit(
      asResponse && fault !== "toolServerDown"
        ? { type: "response.failed", response: { id: this.#id, error } }
        : { type: "error", status, error },
    );
    subscriber.complete();
  }

  /** Every event says which send it is from, and its place there. */
  #emit(event: EventJson): void {
    const text = `${JSON.stringify(event).slice(0, -1)},"from":"${this.#id}","sequence_number":${this.#sequence++}}`;
    this.#parts.send.lastEventType = event.type;
    this.#parts.subscriber.next(TurnEvent.fromBytes(Buffer.from(text)));
  }
}
