import type { TurnEvent } from "@turnpike/core";
import { textOf } from "./upstream.js";
import { type Send, type SimItem, type SimTurn, TIMEOUTS, type World } from "./world.js";

interface Seen {
  readonly from?: string;
  readonly sequence_number?: number;
  readonly delta?: string;
  readonly item?: SimItem;
  readonly response?: { readonly id: string; readonly output?: readonly SimItem[] };
}

/** The client's half of promise 4: each event is this turn's own and the next in order, and the answer is whole. */
export class EventCheck {
  readonly items: SimItem[] = [];
  responseId: string | undefined;
  readonly #world: World;
  readonly #turn: SimTurn;
  #text = "";
  #send = -1;
  #sequence = 0;

  constructor(world: World, turn: SimTurn) {
    this.#world = world;
    this.#turn = turn;
  }

  see({ type, kind, bytes, headers, failure }: TurnEvent): void {
    if (headers || failure) return;
    const turn = this.#turn;
    const { from, sequence_number, item, response, delta } = JSON.parse(String(bytes)) as Seen;
    if (from !== undefined) this.#checkOrder(from, sequence_number);
    else if (turn.plan.move !== "prewarm" && !turn.wasInterrupted)
      this.#broke(`it got a ${type} that no upstream sent`);
    this.#text += delta ?? "";
    if (this.#world.schedule.hedgeAfterMs && this.#text.includes("secret")) this.#broke("it saw a redacted word");
    if (type === "response.output_item.added") this.#checkEmptyItem();
    else if (item) this.items.push(item);
    if (response) this.responseId = response.id;
    if (kind === "terminal" && textOf(response?.output ?? []) !== textOf(this.items))
      this.#broke("the terminal event's output is not what was streamed");
  }

  #checkOrder(from: string, sequence: number | undefined): void {
    const [turnId, index] = from.split("/");
    if (turnId !== this.#turn.id) this.#broke(`it got an event of turn ${turnId}`);
    if (Number(index) > this.#send || (Number(index) < this.#send && this.#turn.sends[Number(index)]?.hedge)) {
      const replaced = this.#turn.sends[this.#send];
      if (replaced && !this.#outlastedHold(replaced)) this.#broke("it saw an attempt that should have been held back");
      this.#send = Number(index);
      this.#turn.shownSend = this.#send;
      this.#sequence = 0;
    }
    if (Number(index) !== this.#send || sequence !== this.#sequence++)
      this.#broke(`event ${sequence} of ${from} is out of order`);
  }

  /** An empty item commits the turn when it goes out, so it waits for more, or for the hold to end. */
  #checkEmptyItem(): void {
    const { sends, wasInterrupted } = this.#turn;
    const { startedAt = 0, lastEventType } = sends[this.#send] ?? {};
    const isEarly = this.#world.clock.now - startedAt < TIMEOUTS.keepaliveMs && !wasInterrupted;
    if (isEarly && lastEventType === "response.output_item.added")
      this.#world.broke(6, this.#turn, "an empty item cost it its failover");
  }

  #outlastedHold({ startedAt, endedAt }: Send): boolean {
    return endedAt - startedAt >= TIMEOUTS.keepaliveMs || this.#turn.plan.answer === "longPreamble";
  }

  #broke(how: string): void {
    this.#world.broke(4, this.#turn, how);
  }
}
