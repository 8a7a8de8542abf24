import { classifyEvent } from "./failure/classify.js";
import { injectFailed, steerFailed } from "./steering.js";
import type { TurnEvent } from "./turn-event.js";
import type { Item, TurnRequest } from "./turn-request.js";

interface Steer {
  readonly frame: TurnRequest;
  state: "sent" | "accepted" | "pending";
  /** Given by the upstream when it accepts. */
  id?: string | undefined;
}

const LOST = {
  type: "server_error",
  code: "successor_creation_failed",
  message: "The upstream did not start a response with this input. Send it again in a response.create.",
};

const UNSUPPORTED = {
  type: "invalid_request_error",
  code: "steering_not_supported",
  message: "The upstream refused the steer. Send its input in a response.create once this response has ended.",
};

/** The steers and injects whose input has been neither used nor handed back, in the order in which they were sent. */
export class InputLedger {
  #steers: Steer[] = [];
  #injects: TurnRequest[] = [];

  /** Whether the frame brings input, which is either used or handed back. */
  static takes(frame: TurnRequest): boolean {
    const type = frame.get("type");
    return type === "response.steer" || type === "response.inject";
  }

  get isEmpty(): boolean {
    return this.#steers.length === 0 && this.#injects.length === 0;
  }

  get hasAccepted(): boolean {
    return this.#steers.some(({ state }) => state !== "sent");
  }

  /** Whether the upstream owes no further word on any of them. */
  get isSettled(): boolean {
    return this.#injects.length === 0 && this.#steers.every(({ state }) => state === "pending");
  }

  get acceptedInput(): Item[] {
    return this.#steers.flatMap(({ state, frame }) => (state === "sent" ? [] : frame.input));
  }

  add(frame: TurnRequest): void {
    if (frame.get("type") === "response.inject") this.#injects.push(frame);
    else this.#steers.push({ frame, state: "sent" });
  }

  /** Takes note of the answer to a steer or an inject, and ignores any other event. */
  read(event: TurnEvent): void {
    // A first answer names no frame, but answers come in the order of the frames.
    if (event.type.startsWith("response.inject.")) this.#injects.shift();
    if (!event.type.startsWith("response.steer.")) return;
    const id = event.fields.object("steer")?.get<string>("id");
    const steer =
      this.#steers.find((known) => id !== undefined && known.id === id) ??
      this.#steers.find(({ state }) => state === "sent");
    if (!steer) return;
    steer.id = id;
    if (event.type === "response.steer.failed") this.#steers.splice(this.#steers.indexOf(steer), 1);
    else steer.state = event.type === "response.steer.pending" ? "pending" : "accepted";
  }

  /** Moves the frames that have had no answer yet to a ledger of their own. */
  splitOffUnanswered(): InputLedger {
    const unanswered = new InputLedger();
    unanswered.#steers = this.#steers.filter(({ state }) => state === "sent");
    unanswered.#injects = this.#injects.splice(0);
    this.#steers = this.#steers.filter(({ state }) => state !== "sent");
    return unanswered;
  }

  /** Empties the ledger into one `failed` event for each frame, so that no input is lost in silence. */
  handBack(): TurnEvent[] {
    const steers = this.#steers.splice(0).map(({ frame, id }) => steerFailed(frame, LOST, id));
    return [...this.#injects.splice(0).map(injectFailed), ...steers];
  }

  /** An upstream without steering answers the frame with a plain 400, which is not the end of the response. */
  asRefusal(event: TurnEvent): TurnEvent | undefined {
    const steer = event.type === "error" ? this.#steers.find(({ state }) => state === "sent") : undefined;
    return steer && classifyEvent(event).reason === "refused" ? steerFailed(steer.frame, UNSUPPORTED) : undefined;
  }
}
