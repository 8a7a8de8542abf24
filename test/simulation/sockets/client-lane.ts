import type { ControlPlan, CreatePlan } from "./schedule.js";
import { type Create, createNameOf, type Message, type SocketWorld, userInputs } from "./world.js";

/** A client's side of one lane. It sends creates and control frames, and checks all that comes back. */
export class ClientLane {
  readonly #world: SocketWorld;
  readonly #name: string;
  readonly #send: (frame: Message) => void;
  readonly #unsent: CreatePlan[];
  /** Creates that have had no ending yet, oldest first. */
  readonly #waiting: Create[] = [];
  /** Steers and injects that have been neither used nor handed back. */
  readonly #openInputs = new Set<string>();
  /** Steers that the upstream keeps for the follow-up. Until that is sent, they can still be handed back. */
  readonly #pendingSteers = new Set<string>();
  /** The create whose response, or successor, is being shown. */
  #current: Create | undefined;
  #isSuccessorRunning = false;
  #responseId: string | undefined;
  /** The user inputs in the context of the latest response, or unset if that failed. */
  #context: string[] | undefined;
  #inputsSent = 0;
  #sent = 0;

  constructor(world: SocketWorld, name: string, plans: readonly CreatePlan[], send: (frame: Message) => void) {
    this.#world = world;
    this.#name = name;
    this.#unsent = [...plans];
    this.#send = send;
  }

  /** Sends the next creates, if their time has come. */
  goOn(): void {
    const plan = this.#unsent[0];
    const isQuiet = this.#waiting.length + this.#openInputs.size === 0 && !this.#isSuccessorRunning;
    if (!plan || (!isQuiet && plan.move !== "pipelined")) return;
    this.#unsent.shift();
    const name = `${this.#name}${this.#sent++}`;
    const earlier = plan.move === "followUp" ? this.#context : undefined;
    const create = { name, plan, meant: [...(earlier ?? []), `${name}-ask`], hasMetFault: false, eventsSeen: 0 };
    if (earlier) this.#world.happened.push("follow-ups on lanes");
    this.#world.creates.set(name, create);
    this.#waiting.push(create);
    const body = { model: "small", store: false, previous_response_id: earlier && this.#responseId };
    this.#send({ type: "response.create", ...body, input: [{ role: "user", text: `${name}-ask` }] });
    this.goOn();
  }

  see(event: Message): void {
    const { type, from, uses = [], error, response } = event;
    if (type === "response.created") this.#begin(event);
    if (from !== undefined && from !== this.#responseId)
      this.#world.broke(4, `an event of ${from} came within ${this.#responseId}`);
    if (from !== undefined && this.#current) this.#count(this.#current);
    for (const text of uses) this.#settle(text, "used");
    if (type === "response.steer.pending") for (const text of uses) this.#pendingSteers.add(text);
    if (type.endsWith(".failed") && !response)
      for (const text of userInputs(event.steer?.input ?? event.input)) this.#settle(text, "handed back");
    else if (type === "response.completed" || type === "response.incomplete") this.#end(undefined);
    // Over SSE an inject gets this error, which ends nothing.
    else if ((type === "error" || type === "response.failed") && error?.code !== "unsupported_frame")
      this.#end(error ?? (response?.error as Message["error"]));
    this.goOn();
  }

  /** Call it when nothing is left to happen, and the client has stayed. */
  checkAllEnded(): void {
    const unended = this.#isSuccessorRunning ? this.#current : this.#waiting[0];
    if (unended) this.#world.broke(1, `${unended.name} never ended`);
    for (const text of this.#openInputs) this.#world.broke(1, `${text} was neither used nor handed back`);
  }

  #begin({ response, uses = [] }: Message): void {
    const id = response?.id as string;
    this.#isSuccessorRunning = uses.length > 0;
    if (this.#isSuccessorRunning) this.#world.happened.push("successors");
    else {
      this.#current = this.#waiting[0];
      this.#context = [...(this.#current?.meant ?? [])];
    }
    const create = this.#current;
    this.#responseId = id;
    if (createNameOf(id) !== create?.name) this.#world.broke(4, `${id} came in place of ${create?.name}`);
  }

  #count(create: Create): void {
    create.eventsSeen++;
    for (const control of create.plan.controls) {
      if (control.afterEvents === create.eventsSeen)
        this.#world.clock.after(control.delayMs, () => this.#control(control));
    }
  }

  /** The frame names the latest response that the client knows, which may have ended by now. */
  #control({ kind }: ControlPlan): void {
    const id = this.#responseId as string;
    const type = `response.${kind}`;
    if (kind === "interrupt") return void this.#send({ type, response_id: id });
    const text = `${createNameOf(id)}-${kind}${this.#inputsSent++}`;
    this.#openInputs.add(text);
    const target = kind === "steer" ? { previous_response_id: id } : { response_id: id };
    this.#send({ type, ...target, input: [{ role: "user", text }] });
  }

  #settle(text: string, how: "used" | "handed back"): void {
    if (how === "handed back" && this.#pendingSteers.delete(text))
      this.#context = this.#context?.filter((other) => other !== text);
    else if (!this.#openInputs.delete(text)) this.#world.broke(4, `${text} was ${how} after it had been settled`);
    this.#world.happened.push(`${text.includes("steer") ? "steers" : "injects"} ${how}`);
    if (how === "used") this.#context?.push(text);
  }

  #end(error: Message["error"]): void {
    const create = this.#isSuccessorRunning ? this.#current : this.#waiting.shift();
    this.#isSuccessorRunning = false;
    if (!create) return void this.#world.broke(1, `lane ${this.#name} had an ending that no turn was owed`);
    this.#world.happened.push(error ? "turns on lanes that failed" : "turns on lanes that were answered");
    if (!error) return;
    this.#context = undefined;
    // History cannot know where the upstream put an inject, so only its own socket can go on from such a response.
    const isForgotten = error.code === "previous_response_not_found" && create.meant.join().includes("inject");
    if (error.code === "invalid_event") this.#world.broke(4, `the refusal of a control frame ended ${create.name}`);
    if (!create.hasMetFault && !isForgotten) this.#world.broke(3, `${create.name} met no fault, and got ${error.code}`);
  }
}
