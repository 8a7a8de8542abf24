import { generates, type Handler, type RoutedTurn, sessionOf, type TurnEvent, upstreamBody } from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";
import { type Connection, Exchange } from "./exchange.js";
import { MAYBE_FREE } from "./faults.js";
import { Upstream } from "./upstream.js";
import type { Send, World } from "./world.js";

type Leg = "websocket" | "sse";

/** Both transports, with the real ones' contract: one try, a cached socket for each session and account, no timers. */
export class Transports {
  readonly websocket = this.#transport("websocket");
  readonly sse = this.#transport("sse");
  readonly #world: World;
  readonly #upstream: Upstream;
  readonly #idle = new Map<string, Connection>();

  constructor(world: World) {
    this.#world = world;
    this.#upstream = new Upstream(world);
  }

  killIdleSockets(): void {
    for (const socket of this.#idle.values()) socket.isDead = true;
  }

  #transport(leg: Leg): Handler<RoutedTurn> {
    return (turn) =>
      new Observable((subscriber) => {
        const send = this.#open(turn, leg);
        subscriber.add(() => {
          send.isOpen = false;
          send.endedAt = this.#world.clock.now;
        });
        turn.record.note({ transport: leg });
        turn.account
          .credentials()
          .then(({ fingerprint }) => subscriber.closed || this.#send(leg, turn, send, fingerprint, subscriber))
          .catch((error) => {
            // `upstreamBody` has refused a follow-up whose parent is neither on this connection nor in history.
            send.fault = "lostParent";
            subscriber.error(error);
          });
      });
  }

  #open(routed: RoutedTurn, leg: Leg): Send {
    const world = this.#world;
    const turn = world.turn(routed);
    const { model } = routed.request;
    const hedge = routed.record.attempts.at(-1)?.hedged ? routed.record : undefined;
    const line = turn.sends.filter((send) => send.hedge === hedge);
    const last = line.at(-1);
    if (turn.sends.filter(({ isOpen }) => isOpen).length > 1) world.broke(5, turn, "it had three sends open");
    if (turn.hasOutput) world.broke(2, turn, "it was sent again after output");
    if (turn.outcome) world.broke(5, turn, "it was sent after it had ended");
    if (last?.isOpen) world.broke(5, turn, "it was sent again while its last send was open");
    if (last && !last.fault) world.broke(3, turn, "a send that nothing was wrong with was given up");
    const counted = line.filter(({ fault }) => !MAYBE_FREE.includes(fault));
    // A user's retry() around the fallback changes the request each time. A hedge has two sends, and refunds.
    const { maxSends, userPolicy, hedgeAfterMs } = world.schedule;
    const requests = !hedgeAfterMs || turn.session.model === "small" ? 1 : userPolicy === "none" ? 2 : 4;
    if (counted.length >= (hedge ? 2 + world.accounts.length : requests * maxSends))
      world.broke(3, turn, "it overran its sends");
    if (leg === "websocket" && !turn.call.streams) world.broke(3, turn, "a call that needs HTTP went to a socket");
    const account = world.account(routed.account);
    const send: Send = {
      account,
      startedAt: world.clock.now,
      model,
      hedge,
      fault: undefined,
      isDelta: false,
      isOpen: true,
      endedAt: 0,
      isAnswered: false,
      said: [],
    };
    for (const list of [turn.sends, world.sends]) list.push(send);
    return send;
  }

  #send(leg: Leg, turn: RoutedTurn, send: Send, credentials: string, subscriber: Subscriber<TurnEvent>): void {
    const isSocket = leg === "websocket";
    const name = `${leg} ${sessionOf(turn)} ${turn.account.id}`;
    const { key } = send.account;
    const cached = this.#idle.get(name);
    this.#idle.delete(name);
    const connection =
      cached?.key === key ? cached : { isSocket, key, isNew: true, isDead: false, lastResponseId: undefined };
    turn.record.note({ socket: connection.isNew ? "new" : "reused", credentials });
    const body = generates(turn.call)
      ? JSON.parse(String(Buffer.concat(upstreamBody(turn, leg, connection.lastResponseId).chunks)))
      : {};
    send.isDelta = body.previous_response_id !== undefined;
    const release = (): void => {
      connection.isNew = false;
      send.isOpen = false;
      send.endedAt = this.#world.clock.now;
      if (isSocket) this.#idle.set(name, connection);
    };
    const parts = { world: this.#world, upstream: this.#upstream, turn, send, connection, body, subscriber, release };
    this.#world.clock.after(0, new Exchange(parts).advance);
  }
}
