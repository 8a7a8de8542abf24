import { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import { Writable } from "node:stream";
import { classifyNetworkError, type Handler, type RoutedTurn, TurnEvent, upstreamBody } from "@turnpike/core";
import { map, Observable, timer } from "rxjs";
import { WebSocket } from "ws";
import type { dial } from "../../../packages/transport-ws/src/dial.js";
import { RESET, UpstreamSocket } from "../../../packages/transport-ws/src/upstream-socket.js";
import { Peer } from "./peer.js";
import type { PeerPlan } from "./schedule.js";
import type { Message, SocketWorld } from "./world.js";

type Deliver = (event: Message | undefined) => void;

/** What lies between the transports and the simulated upstream. An account's route key is its place in the schedule. */
export class Network {
  readonly #world: SocketWorld;
  readonly #peers: Peer[] = [];

  constructor(world: SocketWorld) {
    this.#world = world;
  }

  get openConnections(): number {
    return this.#peers.filter(({ isClosed }) => !isClosed).length;
  }

  /** The real transport gets a real `UpstreamSocket`, and only the `ws` inside it is simulated. */
  readonly dial: typeof dial = ({ terms }) =>
    timer(1).pipe(
      map(() => {
        const ws = new SimulatedWebSocket(this.#world, (deliver) => this.#connect(terms.route.key, deliver));
        return {
          socket: new UpstreamSocket(ws as unknown as WebSocket, ws as unknown as Socket, terms, {}),
          headers: {},
        };
      }),
    );

  readonly sse: Handler<RoutedTurn> = (turn) =>
    new Observable((subscriber) => {
      turn.record.note({ transport: "sse" });
      const body = JSON.parse(String(Buffer.concat(upstreamBody(turn, "sse").chunks)));
      const peer = this.#connect(turn.account.route.key, (event) => {
        if (event) subscriber.next(TurnEvent.of(event));
        else subscriber.error(classifyNetworkError({ code: "ECONNRESET" }, "response"));
      });
      peer.send({ ...body, type: "response.create" });
      subscriber.next(TurnEvent.uploaded);
      return () => {
        peer.isClosed = true;
      };
    });

  #connect(routeKey: string, deliver: Deliver): Peer {
    const plan = this.#world.schedule.accounts[Number(routeKey)] as PeerPlan;
    const peer = new Peer(this.#world, plan, `c${this.#peers.length}`, deliver);
    this.#peers.push(peer);
    return peer;
  }
}

/** As much of a WebSocket, and of its TCP socket, as the transport uses. */
class SimulatedWebSocket extends EventEmitter {
  readonly OPEN = WebSocket.OPEN;
  readonly extensions = "";
  readonly _receiver = new Writable();
  readyState: number = WebSocket.OPEN;
  isPaused = false;
  bytesRead = 0;
  readonly #world: SocketWorld;
  readonly #peer: Peer;
  readonly #unread: (Message | undefined)[] = [];

  constructor(world: SocketWorld, connect: (deliver: Deliver) => Peer) {
    super();
    this.#world = world;
    this.#peer = connect((event) => {
      this.#unread.push(event);
      this.#read();
    });
  }

  send(bytes: Buffer, _options: object, onSent: () => void): void {
    this.#peer.send(JSON.parse(String(bytes)));
    this.#world.clock.after(0, onSent);
  }

  pause(): void {
    this.isPaused = true;
  }

  resume(): void {
    this.isPaused = false;
    this.#world.clock.after(0, () => this.#read());
  }

  ping(): void {
    this.bytesRead++;
  }

  close(): void {
    this.readyState = WebSocket.CLOSED;
    this.#peer.isClosed = true;
  }

  terminate(): void {}
  ref(): void {}
  unref(): void {}
  _write(): void {}
  _writev(): void {}

  #read(): void {
    while (this.#unread.length > 0 && !this.isPaused && this.readyState === WebSocket.OPEN) {
      const event = this.#unread.shift();
      if (event) this.emit("message", Buffer.from(JSON.stringify(event)), false);
      else this.emit("close", RESET);
    }
  }
}
