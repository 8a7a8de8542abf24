import { setTimeout as sleep } from "node:timers/promises";
import { mean, median, percentile } from "../statistics.js";
import type { Endpoint, Traffic } from "../traffic.js";
import type { Connection } from "./connection.js";
import { Conversation } from "./conversation.js";
import { DialectCheck } from "./dialect-check.js";
import { DialectConversation } from "./dialect-conversation.js";
import { connectHttp } from "./http-connection.js";
import { connectSocket } from "./socket-connection.js";
import { TurnCheck } from "./turn-check.js";

/** How long each client goes on: for at least one turn, and until a limit is reached or `stop` is called. */
export interface Stint {
  readonly seconds?: number;
  readonly turns?: number;
  /** Between a client's turns. */
  readonly pauseMs?: number;
}

export interface Tally {
  readonly turns: number;
  readonly events: number;
  readonly meanFirstEventMs: number;
  readonly medianFirstDeltaMs: number;
  /** From the last delta to the end of the turn. */
  readonly medianEndMs: number;
  readonly p99FirstDeltaMs: number;
  /** From the mock to the client, where deltas are stamped. */
  readonly p99DelayMs: number;
  readonly worstTurnMs: number;
}

interface Client {
  readonly name: string;
  readonly connection: Connection;
  readonly conversation: Conversation | DialectConversation;
}

/** A closed loop of clients. Any turn that fails its check fails the whole stint. */
export class Clients {
  #clients: Client[] = [];
  #traffic!: Traffic;
  #generation = 0;
  #endsAt = 0;

  /** Replaces the clients with new ones, on new connections and in new conversations. */
  async connect(endpoint: Endpoint, traffic: Traffic): Promise<void> {
    for (const { connection } of this.#clients.splice(0)) connection.close();
    this.#traffic = traffic;
    this.#generation++;
    const open = traffic.via === "websocket" ? connectSocket : connectHttp;
    const shared = traffic.lanes ? await open(endpoint, traffic) : undefined;
    for (let index = 0; index < traffic.clients; index++) {
      this.#clients.push(this.#newClient(shared ?? (await open(endpoint, traffic)), index));
    }
  }

  /** Gives each client a new conversation on the connection that it has. */
  startOver(): void {
    this.#generation++;
    this.#clients = this.#clients.map(({ connection }, index) => this.#newClient(connection, index));
  }

  async run({ seconds = Infinity, turns = Infinity, pauseMs }: Stint): Promise<Tally> {
    const { dialect } = this.#traffic;
    const { deltas, paceMs, isStamped } = this.#traffic.answer;
    const firstEventMs: number[] = [];
    const firstDeltaMs: number[] = [];
    const endMs: number[] = [];
    const delaysMs = isStamped ? [] : undefined;
    let events = 0;
    let worstTurnMs = 0;
    this.#endsAt = performance.now() + seconds * 1000;

    const play = async ({ name, connection, conversation }: Client, index: number): Promise<void> => {
      // Real streams are not in step, and ones that were would let a gateway serve many in one wake-up.
      if (paceMs && index > 0) await sleep((index * paceMs) / this.#clients.length);
      for (let turn = 0; turn === 0 || (turn < turns && performance.now() < this.#endsAt); turn++) {
        const { body, contextItems } = conversation.next();
        const check = new (dialect ? DialectCheck : TurnCheck)({
          deltas,
          contextItems,
          checksText: turn === 0,
          delaysMs,
        });
        const sentAt = performance.now();
        conversation.hear(await connection.send(body, check, name));
        worstTurnMs = Math.max(worstTurnMs, performance.now() - sentAt);
        firstEventMs.push(check.firstEventAt - sentAt);
        firstDeltaMs.push(check.firstDeltaAt - sentAt);
        endMs.push(performance.now() - check.lastDeltaAt);
        events += check.events;
        if (pauseMs) await sleep(pauseMs);
      }
    };
    await Promise.all(this.#clients.map(play));
    return {
      turns: firstEventMs.length,
      events,
      meanFirstEventMs: mean(firstEventMs),
      medianFirstDeltaMs: median(firstDeltaMs),
      medianEndMs: median(endMs),
      p99FirstDeltaMs: percentile(firstDeltaMs, 99),
      p99DelayMs: percentile(delaysMs ?? [], 99),
      worstTurnMs,
    };
  }

  /** Ends the running stint once its turns have ended. */
  stop(): void {
    this.#endsAt = 0;
  }

  #newClient(connection: Connection, index: number): Client {
    const name = `session-${this.#generation}-${index}`;
    return {
      name,
      connection,
      conversation: new (this.#traffic.dialect ? DialectConversation : Conversation)(this.#traffic, name),
    };
  }
}
