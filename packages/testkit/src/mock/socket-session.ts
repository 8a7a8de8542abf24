import { isToolCall } from "../items.js";
import { type Json, parseObject } from "../json.js";
import type { MockAccount } from "./account.js";
import type { Connection } from "./connection.js";
import { type Parent, runCreate } from "./create.js";
import type { Directory } from "./directory.js";
import { errorObject, errors, type MockError } from "./errors.js";
import { Exchange } from "./exchange.js";
import { type HandshakeRecord, newRequestRecord, type RequestRecord } from "./records.js";
import { Steering } from "./steering.js";

const MAX_LANE_NAMES = 32;

interface Lane {
  /** Settles when all that is queued here has run. */
  tail: Promise<void>;
  /** The one response that can be continued without being stored. */
  latest?: Parent & { id: string };
}

/** The protocol on one socket: frames, lanes, and the responses that only this socket knows. */
export class SocketSession {
  readonly #directory: Directory;
  readonly #account: MockAccount;
  readonly #connection: Connection;
  readonly #handshake: HandshakeRecord;
  readonly #openedAt = performance.now();
  readonly #lanes = new Map<string | undefined, Lane>();
  readonly #unfinished = new Set<Exchange>();
  readonly #steering: Steering;

  constructor(directory: Directory, account: MockAccount, connection: Connection, handshake: HandshakeRecord) {
    this.#directory = directory;
    this.#account = account;
    this.#connection = connection;
    this.#handshake = handshake;
    this.#steering = new Steering(connection, account.settings);
  }

  receive(raw: Buffer): void {
    const { settings, id } = this.#account;
    const body = parseObject(raw) ?? {};
    const exchange = body.type === "response.create" ? this.#open("create", raw, body) : undefined;
    if (!exchange) {
      this.#directory.record("frames", this.#account, { account: id, socket: this.#connection.number, raw, body });
    }

    if (raw.length > settings.maxMessageBytes) {
      exchange?.finish("refused");
      this.#connection.close(1009);
    } else if (exchange) {
      this.#enqueue(exchange);
    } else if (body.type === "response.interrupt" && settings.interrupt) {
      // An interrupt can cross the terminal event on the wire, so a late one is no error.
      this.#running(body.response_id)?.stopEarly("interrupted");
    } else if (body.type === "response.steer" && settings.steer !== "unsupported") {
      const id = body.previous_response_id;
      this.#steering.submit(body, this.#running(id), this.#cached(id) !== undefined);
    } else {
      const message = body.type ? `Unsupported event type: '${body.type}'.` : "Expected a JSON object with a 'type'.";
      const error = errorObject({ status: 400, code: "invalid_event", message, param: "type" });
      this.#connection.send({ type: "error", status: 400, error });
    }
  }

  cancelAll(): void {
    for (const exchange of this.#unfinished) exchange.cancel();
  }

  #open(kind: "create" | "successor", raw: Buffer, body: Json): Exchange {
    const { account, path, headers } = this.#handshake;
    const socket = this.#connection.number;
    const record = newRequestRecord({ kind, account, transport: "websocket", socket, path, headers, raw, body });
    this.#directory.record("requests", this.#account, record);
    const lane = this.#account.settings.lanes ? body.stream_id : undefined;
    const exchange = new Exchange(record, this.#connection.wire, lane);
    this.#unfinished.add(exchange);
    return exchange;
  }

  #enqueue(exchange: Exchange): void {
    const error = this.#checkLane(exchange.lane);
    if (error) {
      exchange.refuse(error);
      this.#unfinished.delete(exchange);
      return;
    }
    const lane = this.#lanes.get(exchange.lane) ?? { tail: Promise.resolve() };
    this.#lanes.set(exchange.lane, lane);
    lane.tail = lane.tail.then(() => this.#run(exchange, lane));
  }

  #checkLane(name: unknown): MockError | undefined {
    if (name === undefined) return undefined;
    if (typeof name !== "string" || !/^[\w.-]{1,256}$/.test(name)) return { status: 400, code: "invalid_stream_id" };
    const named = this.#lanes.size - Number(this.#lanes.has(undefined));
    if (this.#lanes.has(name) || named < MAX_LANE_NAMES) return undefined;
    return { status: 400, code: "websocket_stream_limit_reached" };
  }

  async #run(exchange: Exchange, lane: Lane): Promise<void> {
    const { record } = exchange;
    const parentId = record.body.previous_response_id;
    if (!this.#connection.open) {
      exchange.cancel();
    } else if (performance.now() - this.#openedAt > this.#account.settings.maxSocketAgeMs) {
      exchange.refuse(errors.socketTooOld());
      this.#connection.close();
    } else {
      await runCreate(exchange, this.#account, this.#cached(parentId), this.#steering.takeInput(parentId));
    }
    this.#unfinished.delete(exchange);

    const { responseId: id, outcome, context, output } = record;
    if (id && (outcome === "completed" || outcome === "incomplete")) lane.latest = { id, context, output };
    else if (lane.latest?.id === parentId) lane.latest = undefined;

    if (this.#steering.settle(exchange, output.filter(isToolCall))) {
      await this.#run(this.#open("successor", Buffer.alloc(0), successorBody(record)), lane);
    }
  }

  #running(id: unknown): Exchange | undefined {
    return [...this.#unfinished].find((exchange) => id && exchange.record.responseId === id && !exchange.over);
  }

  #cached(id: unknown): Parent | undefined {
    return id ? [...this.#lanes.values()].find((lane) => lane.latest?.id === id)?.latest : undefined;
  }
}

function successorBody({ body, responseId }: RequestRecord): Json {
  return { ...body, previous_response_id: responseId, input: [] };
}
