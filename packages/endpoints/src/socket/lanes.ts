import { injectFailed, refusal, steerFailed, type TurnFailure, TurnRequest } from "@turnpike/core";
import type { Outbox } from "../outbox.js";
import { shuttingDown } from "../refusals.js";
import { reportRefusal } from "../report-refusal.js";
import { Lane } from "./lane.js";
import { type SocketFacts, SocketTurn } from "./socket-turn.js";

const LANE_NAME = /^[\w.-]{1,256}$/;
const MAX_LANE_NAMES = 32;
const MAX_IN_FLIGHT = 16;
const NOT_ACTIVE = {
  type: "invalid_request_error",
  code: "response_not_active",
  message: "That response is not running on this socket. Send the input with response.create.",
};

/** Takes one socket's frames. Creates run in order within a lane and side by side across lanes. */
export class Lanes {
  readonly #socket: SocketFacts;
  readonly #outbox: Outbox;
  readonly #onIdle: () => void;
  readonly #unnamed: Lane;
  readonly #named = new Map<string, Lane>();
  readonly #running = new Map<Lane, SocketTurn>();
  readonly #waiting: SocketTurn[] = [];

  constructor(socket: SocketFacts, outbox: Outbox, onIdle: () => void) {
    this.#socket = socket;
    this.#outbox = outbox;
    this.#onIdle = onIdle;
    this.#unnamed = new Lane(undefined, outbox, socket.headers);
  }

  get idle(): boolean {
    return this.#running.size === 0;
  }

  /** Whatever is wrong with the frame, the client gets an error frame and the socket goes on working. */
  receive(bytes: Buffer, uploadMs: number): void {
    let lane = this.#unnamed;
    try {
      const given = TurnRequest.fromBytes(bytes, this.#socket.connections.options.settings().limits.maxJsonDepth);
      const isCreate = given.get("type") === "response.create";
      lane = this.#laneFor(given.get("stream_id") ?? undefined, isCreate);
      const frame = given.with({ stream_id: undefined });
      if (isCreate) this.#create(lane, frame, bytes.length, uploadMs);
      else this.#control(lane, frame, bytes.length);
    } catch (error) {
      this.refuse(error, lane);
    }
  }

  refuse(error: unknown, lane: Lane = this.#unnamed): void {
    const { connections, connectionId, client } = this.#socket;
    const rendered = reportRefusal(connections, error, { id: connectionId, via: "websocket", client, toldBy: "frame" });
    lane.refuse(rendered, connectionId);
  }

  /** Ends every turn. The client is told of `failure`, if there is one. */
  stop(failure?: TurnFailure): void {
    for (const turn of [...this.#running.values(), ...this.#waiting.splice(0)]) turn.stop(failure);
  }

  #laneFor(name: unknown, isCreate: boolean): Lane {
    if (name === undefined) return this.#unnamed;
    if (typeof name !== "string" || !LANE_NAME.test(name)) {
      const message = 'stream_id must be 1 to 256 letters, digits, "_", "-" or ".".';
      throw refusal(400, "invalid_stream_id", message, "stream_id");
    }
    const lane = this.#named.get(name) ?? new Lane(name, this.#outbox, this.#socket.headers);
    if (isCreate && this.#named.size < MAX_LANE_NAMES) this.#named.set(name, lane);
    return lane;
  }

  #create(lane: Lane, request: TurnRequest, bytes: number, uploadMs: number): void {
    const { connections, client } = this.#socket;
    const { maxQueuedTurns } = connections.options.settings().limits;
    if (lane.name !== undefined && !this.#named.has(lane.name)) {
      const message = `A socket takes at most ${MAX_LANE_NAMES} stream_id names. Use one again, or open another socket.`;
      throw refusal(400, "websocket_stream_limit_reached", message, "stream_id");
    }
    if (!this.#canStart(lane) && this.#waiting.length >= maxQueuedTurns) {
      const message = `${maxQueuedTurns} turns are already waiting on this socket. Let some finish first.`;
      throw refusal(429, "too_many_queued_turns", message);
    }
    this.#waiting.push(
      new SocketTurn(this.#socket, lane, request, connections.trackBytes(client).resizeOrThrow(bytes), uploadMs),
    );
    this.#startWaiting();
  }

  #canStart(lane: Lane): boolean {
    return this.#running.size < MAX_IN_FLIGHT && !this.#running.has(lane);
  }

  #startWaiting(): void {
    for (const turn of [...this.#waiting]) {
      if (!this.#canStart(turn.lane)) continue;
      this.#waiting.splice(this.#waiting.indexOf(turn), 1);
      // Refused in its place in the lane: sooner, the client would take the error for the end of the turn before.
      const failure = this.#socket.connections.draining ? shuttingDown() : turn.fault();
      if (failure) {
        turn.stop(failure);
        continue;
      }
      this.#running.set(turn.lane, turn);
      turn.start(() => {
        this.#running.delete(turn.lane);
        this.#startWaiting();
        if (this.idle) this.#onIdle();
      });
    }
  }

  #control(lane: Lane, frame: TurnRequest, bytes: number): void {
    const type = frame.get("type");
    const responseId = frame.get("response_id") ?? frame.previousResponseId;
    const turn = responseId
      ? [...this.#running.values()].find((running) => running.hasResponse(responseId))
      : this.#running.get(lane);
    if (typeof type !== "string") {
      throw refusal(400, "invalid_frame", 'A frame needs a "type", such as "response.create".', "type");
    }
    if (turn?.isRunning) turn.control(frame, bytes);
    else if (type === "response.steer") (turn?.lane ?? lane).event(steerFailed(frame, NOT_ACTIVE));
    else if (type === "response.inject") (turn?.lane ?? lane).event(injectFailed(frame));
    // An interrupt often crosses the terminal event on the wire.
    else if (type !== "response.interrupt") {
      const message = `No response is running to take a frame of type "${type.slice(0, 64)}". The gateway chooses an upstream socket for each turn, so between turns it takes only "response.create".`;
      throw refusal(400, "invalid_frame", message, "type");
    }
  }
}
