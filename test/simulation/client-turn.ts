import { createTurn, Flow, REPLY, type TurnEvent, type TurnFailure, TurnRequest } from "@turnpike/core";
import { Observable, ReplaySubject, Subscription } from "rxjs";
import { BudgetCheck } from "./budget-check.js";
import { EventCheck } from "./event-check.js";
import { counted, type Gateway } from "./gateway.js";
import type { Answered, SimTurn, World } from "./world.js";

/** The deadline's timer may be this late, for the sake of a round delay. */
const TIMER_SLACK_MS = 4;
/** The queue and all the backoff of a turn, with room to spare. */
const LONGEST_WAIT_MS = 10_000;
const OUTCOMES: Readonly<Record<string, SimTurn["outcome"]>> = {
  "response.completed": "completed",
  "response.incomplete": "incomplete",
  [REPLY]: "completed",
};

/** Runs one turn as a client would, who may cancel, stall or interrupt it, and checks promise 1. */
export class ClientTurn {
  readonly #world: World;
  readonly #turn: SimTurn;
  readonly #check: EventCheck;
  readonly #budget: BudgetCheck;
  readonly #onEnd: (answer: Answered | undefined) => void;
  readonly #flow = new Flow();
  readonly #controls = new ReplaySubject<TurnRequest>();
  readonly #subscription = new Subscription();
  #events = 0;

  constructor(world: World, turn: SimTurn, onEnd: (answer: Answered | undefined) => void) {
    this.#world = world;
    this.#turn = turn;
    this.#onEnd = onEnd;
    this.#check = new EventCheck(world, turn);
    this.#budget = new BudgetCheck(world, turn);
  }

  start({ handler }: Gateway, request: TurnRequest, connectionId: string): void {
    const turn = this.#turn;
    const { id, call, session } = turn;
    const client = { id: session.client, tokensPerDay: this.#world.schedule.budget };
    const via = call.streams ? session.via : "http";
    const flow = this.#flow;
    const count = (change: number): void => {
      turn.listeners += change;
    };
    flow.watch = (listener) => counted(Flow.prototype.watch.call(flow, listener), count);
    const controls = new Observable<TurnRequest>((subscriber) => {
      this.#controls.subscribe(subscriber);
      return counted(() => {}, count);
    });
    const headers: Record<string, string> = session.name ? { "session-id": session.name } : {};
    const socket = via === "websocket" ? { connectionId } : {};
    const events = handler(createTurn({ id, call, request, client, via, headers, flow, controls, ...socket }));
    // Holding the subscriber itself lets the client cancel within an event that comes before `subscribe` returns.
    new Observable<TurnEvent>((subscriber) => {
      this.#subscription.add(subscriber);
      events.subscribe(subscriber);
    }).subscribe({
      next: (event) => this.#see(event),
      error: (failure) => this.#end("failed", failure),
      complete: () => turn.outcome ?? this.#world.broke(1, turn, "it ended without a terminal event"),
    });
    if (turn.plan.act?.afterEvents === 0) this.#actSoon();
  }

  #see(event: TurnEvent): void {
    const turn = this.#turn;
    if (turn.outcome) this.#world.broke(1, turn, `${event.type} came after its end`);
    this.#check.see(event);
    turn.hasOutput ||= event.kind === "output";
    if (event.kind === "terminal") {
      const outcome = event.failure ? "failed" : OUTCOMES[event.type];
      if (!outcome) this.#world.broke(1, turn, `it ended in an ${event.type} that no one had judged`);
      this.#end(outcome ?? "failed", event.failure);
    } else if (++this.#events === turn.plan.act?.afterEvents) this.#actSoon();
  }

  #actSoon(): void {
    const { kind, delayMs = 0 } = this.#turn.plan.act ?? {};
    // A frame comes from the network, so never within the delivery of an event.
    if (delayMs === 0 && (kind === "cancel" || kind === "pause")) this.#act();
    else this.#world.clock.after(delayMs, () => this.#act());
  }

  #act(): void {
    const turn = this.#turn;
    const { act } = turn.plan;
    const { responseId } = this.#check;
    if (turn.outcome) return;
    if (act?.kind === "cancel") {
      this.#subscription.unsubscribe();
      this.#end("cancelled");
    } else if (act?.kind === "pause") {
      this.#flow.pause();
      this.#world.clock.after(act.pauseMs, () => this.#flow.resume());
    } else if (turn.session.via === "websocket" && responseId) {
      turn.wasInterrupted = true;
      this.#controls.next(TurnRequest.of({ type: "response.interrupt", response_id: responseId }));
    }
  }

  #end(outcome: NonNullable<SimTurn["outcome"]>, failure?: TurnFailure): void {
    const turn = this.#turn;
    const { clock, schedule } = this.#world;
    if (turn.outcome) this.#world.broke(1, turn, "it ended twice");
    if (clock.now > turn.startedAt + schedule.turnMs + TIMER_SLACK_MS)
      this.#world.broke(1, turn, "it outlasted its deadline");
    const activeAt = Math.max(
      turn.startedAt,
      ...turn.sends.map(({ isOpen, endedAt }) => (isOpen ? clock.now : endedAt)),
    );
    if (clock.now - activeAt > LONGEST_WAIT_MS) this.#world.broke(3, turn, "it hung without a send");
    turn.outcome = outcome;
    this.#budget.judge(failure);
    const { responseId: id, items } = this.#check;
    const isAnswered = id !== undefined && (outcome === "completed" || outcome === "incomplete");
    const accountId = (turn.sends.find(({ isAnswered }) => isAnswered) ?? turn.sends.at(-1))?.account.id;
    this.#onEnd(
      isAnswered ? { id, client: turn.session.client, accountId, context: [...turn.context, ...items] } : undefined,
    );
  }
}
