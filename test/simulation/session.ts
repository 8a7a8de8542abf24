import { type Call, CREATE, generates, TURN_STATE, TurnRequest } from "@turnpike/core";
import { ClientTurn } from "./client-turn.js";
import type { Gateway } from "./gateway.js";
import type { SessionPlan, TurnPlan } from "./schedule.js";
import type { Answered, SimItem, SimTurn, World } from "./world.js";

/** One conversation. It keeps its own copy of the context, against which the model's view is checked. */
export class Session {
  readonly #world: World;
  readonly #gateway: Gateway;
  readonly #plan: SimTurn["session"];
  readonly #name: string;
  readonly #answers: Answered[] = [];
  #turns = 0;
  /** After a failure, some clients send everything and some follow up again. */
  #resends = false;

  constructor(world: World, gateway: Gateway, plan: SessionPlan, index: number) {
    this.#world = world;
    this.#gateway = gateway;
    this.#plan = { ...plan, hadReasoningRejected: false };
    this.#name = `s${index}`;
    world.clock.after(plan.startMs, () => this.#send());
  }

  #send(): void {
    const world = this.#world;
    const session = this.#plan;
    const plan = session.turns[this.#turns] as TurnPlan;
    const id = `${this.#name}t${this.#turns++}`;
    const own = this.#answers.at(plan.move === "fork" ? -2 : -1);
    const stolen =
      plan.move === "steal" ? world.answered.findLast(({ client }) => client !== session.client) : undefined;
    const followsUp = session.sends === "followUps" && plan.move !== "edit" && !this.#resends;
    const call = callAbout(stolen ?? own, plan);
    const parent = stolen ?? (followsUp || !generates(call) ? own : undefined);
    if (call.kind === "delete" && !stolen) this.#forget(own as Answered);
    // Every conversation opens alike, so that only the right keys keep them apart.
    const added: SimItem = { type: "message", text: own ? `asked:${id}` : "hello" };
    const earlier = (own?.context ?? []).map((item) => ({ ...item, id: undefined }));
    const context = [...(plan.move === "edit" ? edit(earlier) : earlier), added];
    const body = {
      model: session.model,
      input: parent ? [added] : context,
      tools: session.fileOn === undefined ? undefined : [{ file_ids: [`file-${this.#name}`] }],
      previous_response_id: parent?.id,
      store: session.store ? undefined : false,
      generate: plan.move === "prewarm" && call === CREATE ? false : undefined,
      client_metadata: own?.accountId && { [TURN_STATE]: own.accountId },
    };
    const request = TurnRequest.of(generates(call) ? body : {});
    const turn: SimTurn = {
      id,
      plan,
      session,
      call,
      startedAt: world.clock.now,
      context,
      parent,
      sends: [],
      rows: [],
      hasOutput: false,
      wasInterrupted: false,
      outcome: undefined,
      listeners: 0,
    };
    world.turns.set(id, turn);
    new ClientTurn(world, turn, (answer) => this.#goOn(answer)).start(this.#gateway, request, this.#name);
  }

  #forget(answer: Answered): void {
    this.#answers.splice(this.#answers.indexOf(answer), 1);
  }

  #goOn(answer: Answered | undefined): void {
    this.#resends = !answer && Math.random() < 0.5;
    if (answer) for (const list of [this.#answers, this.#world.answered]) list.push(answer);
    const gapMs = this.#plan.turns[this.#turns]?.gapMs;
    if (gapMs === -1) this.#send();
    else if (gapMs !== undefined) this.#world.clock.after(gapMs, () => this.#send());
  }
}

function callAbout(response: Answered | undefined, { call: kind }: TurnPlan): Call {
  if (!kind || !response) return CREATE;
  if (kind === "compact") return { kind, method: "POST", path: "/responses/compact", streams: false };
  const responseId = response.id;
  return {
    kind,
    method: kind === "delete" ? "DELETE" : "GET",
    path: `/responses/${responseId}`,
    streams: false,
    responseId,
  };
}

/** Drops one item, or changes its text and not its length. */
function edit(items: readonly SimItem[]): SimItem[] {
  const at = Math.floor(Math.random() * items.length);
  const drops = Math.random() < 0.3;
  return items.flatMap((item, index) =>
    index !== at ? item : drops ? [] : { ...item, text: item.text.toUpperCase() },
  );
}
