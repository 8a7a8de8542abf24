import { USAGE } from "../world.js";
import type { PeerPlan } from "./schedule.js";
import { type Create, createNameOf, type Message, type SocketWorld, userInputs } from "./world.js";

const EVENTS_BEFORE_ENDING = 4;

interface Response {
  readonly id: string;
  readonly create: Create;
  /** The user inputs in its context. */
  readonly inputs: string[];
  /** Accepted, and not yet used. */
  readonly steers: string[];
  step: number;
  stopReason?: "interrupted" | "steered";
}

/** The upstream's end of one connection. It runs one response at a time, and remembers the last. */
export class Peer {
  isClosed = false;
  readonly #world: SocketWorld;
  readonly #plan: PeerPlan;
  readonly #name: string;
  /** `undefined` is a reset. */
  readonly #deliver: (event: Message | undefined) => void;
  #latest: Response | undefined;
  #isRunning = false;
  #responses = 0;
  #stepsOfCreate = 0;

  constructor(world: SocketWorld, plan: PeerPlan, name: string, deliver: (event: Message | undefined) => void) {
    this.#world = world;
    this.#plan = plan;
    this.#name = name;
    this.#deliver = deliver;
  }

  /** Takes a frame as the gateway sends it. It arrives after the latency. */
  send(frame: Message): void {
    this.#world.clock.after(this.#plan.latencyMs, () => {
      if (this.isClosed) return;
      this.#world.trace(`${this.#name} gets`, frame);
      if (frame.stream_id !== undefined) this.#world.broke(4, "a stream_id went upstream");
      if (frame.type === "response.create") this.#create(frame);
      else this.#control(frame);
    });
  }

  #create({ input, previous_response_id: parentId }: Message): void {
    const parent = this.#latest?.id === parentId ? this.#latest : undefined;
    if (this.#isRunning) this.#world.broke(4, "a create went to a socket whose response was still running");
    if (parentId !== undefined && !parent) this.#world.broke(4, "a delta went to a socket that lacks its parent");
    const inputs = [...(parent?.inputs ?? []), ...(parent?.steers ?? []), ...userInputs(input)];
    const create = this.#world.creates.get(createNameOf(inputs.at(-1) as string)) as Create;
    const [seen, meant] = [inputs, create.meant].map((texts) => texts.toSorted().join(" "));
    if (seen !== meant) this.#world.broke(4, `the model saw [${seen}] in place of [${meant}]`);
    this.#stepsOfCreate = 0;
    this.#start(create, inputs);
  }

  #start(create: Create, inputs: string[], uses: readonly string[] = []): void {
    const response = { id: `${create.name}-${this.#name}r${this.#responses++}`, create, inputs, steers: [], step: 0 };
    this.#latest = response;
    this.#isRunning = true;
    this.#play(response, uses);
  }

  #play(response: Response, uses: readonly string[] = []): void {
    if (this.isClosed || this.#strikes(response.create)) return;
    const { id, create, stopReason } = response;
    const step = response.step++;
    if (step === 0) this.#emit({ type: "response.created", response: { id }, from: id, uses });
    else if (stopReason || step === EVENTS_BEFORE_ENDING) return void this.#finish(response);
    else this.#emit({ type: "response.output_text.delta", delta: "A word.", from: id });
    this.#world.clock.after(create.plan.paceMs, () => this.#play(response));
  }

  #strikes(create: Create): boolean {
    const { kind, at } = create.plan.fault ?? {};
    const step = this.#stepsOfCreate++;
    if (kind === "badRequest" ? step > 0 : step !== at || create.hasMetFault) return false;
    create.hasMetFault = true;
    this.#isRunning = false;
    if (kind === "serverError") this.#emit({ type: "error", status: 500, error: { code: "server_error" } });
    else if (kind === "badRequest") this.#emit({ type: "error", status: 400, error: { code: "invalid_prompt" } });
    else {
      this.#emit(undefined);
      this.isClosed = true;
    }
    return true;
  }

  #finish({ id, create, inputs, steers, stopReason: reason }: Response): void {
    const ending = { id, output: [], usage: USAGE, incomplete_details: reason && { reason } };
    this.#emit({ type: reason ? "response.incomplete" : "response.completed", response: ending, from: id });
    this.#isRunning = false;
    if (!create.plan.callsTool && steers.length > 0) this.#start(create, [...inputs, ...steers], steers);
    else for (const text of steers) this.#emit({ type: "response.steer.pending", steer: { id: text }, uses: [text] });
  }

  #control(frame: Message): void {
    const { type, input = [] } = frame;
    const id = (frame.response_id ?? frame.previous_response_id) as string;
    const latest = this.#latest as Response;
    if (createNameOf(id) !== latest.create.name) this.#world.broke(4, `a ${type} for ${id} reached ${latest.id}`);
    const manner = this.#plan[type.slice("response.".length) as "steer" | "inject" | "interrupt"];
    const isLate = !this.#isRunning || latest.id !== id;
    const [text = ""] = userInputs(input);
    const error = { code: "response_already_completed" };
    if (isLate) this.#world.happened.push(`${type} frames that crossed an ending`);

    if (manner === "unknown" || (isLate && this.#plan.refusesLateFrames)) {
      this.#emit({ type: "error", status: 400, error: { code: "invalid_event" } });
    } else if (type === "response.interrupt") {
      if (!isLate) latest.stopReason = "interrupted";
    } else if (isLate || manner === "fail") {
      this.#emit({ type: `${type}.failed`, error, ...(type === "response.steer" ? { steer: { input } } : { input }) });
    } else if (type === "response.inject") {
      latest.inputs.push(text);
      this.#emit({ type: "response.inject.created", uses: [text] });
    } else {
      latest.steers.push(text);
      if (manner === "cut") latest.stopReason ??= "steered";
      this.#emit({ type: "response.steer.accepted", steer: { id: text } });
    }
  }

  #emit(event: Message | undefined): void {
    this.#world.trace(`${this.#name} sends`, event ?? { type: "a reset" });
    this.#world.clock.after(this.#plan.latencyMs, () => this.#deliver(event));
  }
}
