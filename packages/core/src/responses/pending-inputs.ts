import { classifyEvent } from "../failure/classify.js";
import { injectFailed, steerFailed } from "../turn/steering.js";
import type { TurnEvent } from "../turn/turn-event.js";
import type { Item, TurnRequest } from "../turn/turn-request.js";

interface Entry {
  readonly frame: TurnRequest;
  readonly isSteer: boolean;
  /** An inject has one answer, so only a steer gets past `sent`. */
  state: "sent" | "accepted" | "pending";
  /** Given by the upstream when it accepts a steer. */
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
export class PendingInputs {
  #entries: Entry[] = [];

  /** Whether the frame brings input, which is either used or handed back. */
  static takes(frame: TurnRequest): boolean {
    const type = frame.get("type");
    return type === "response.steer" || type === "response.inject";
  }

  get isEmpty(): boolean {
    return this.#entries.length === 0;
  }

  get hasAccepted(): boolean {
    return this.#entries.some(({ state }) => state !== "sent");
  }

  get hasUnanswered(): boolean {
    return this.#entries.some(({ state }) => state === "sent");
  }

  /** Whether the upstream will say nothing more about any of them. */
  get isSettled(): boolean {
    return this.#entries.every(({ state }) => state === "pending");
  }

  get acceptedInput(): Item[] {
    return this.#entries.flatMap(({ state, frame }) => (state === "sent" ? [] : frame.input));
  }

  add(frame: TurnRequest): void {
    this.#entries.push({ frame, isSteer: frame.get("type") === "response.steer", state: "sent" });
  }

  has(frame: TurnRequest): boolean {
    return this.#entries.some((entry) => entry.frame === frame);
  }

  /** Takes note of the answer to a steer or an inject, and ignores any other event. */
  read(event: TurnEvent): void {
    const isSteer = event.type.startsWith("response.steer.");
    if (!isSteer && !event.type.startsWith("response.inject.")) return;
    const id = event.fields.object("steer")?.get<string>("id");
    // A first answer names no frame, but answers come in the order of the frames.
    const entry =
      this.#entries.find((known) => id !== undefined && known.id === id) ??
      this.#entries.find((known) => known.state === "sent" && known.isSteer === isSteer);
    if (!entry) return;
    entry.id = id;
    if (!isSteer || event.type === "response.steer.failed") this.#entries.splice(this.#entries.indexOf(entry), 1);
    else entry.state = event.type === "response.steer.pending" ? "pending" : "accepted";
  }

  /** Moves the frames that have had no answer yet to a list of their own. */
  splitOffUnanswered(): PendingInputs {
    const unanswered = new PendingInputs();
    unanswered.#entries = this.#entries.filter(({ state }) => state === "sent");
    this.#entries = this.#entries.filter(({ state }) => state !== "sent");
    return unanswered;
  }

  /** Empties the list into one `failed` event for each frame, so that no input is lost in silence. */
  handBack(): TurnEvent[] {
    return this.#entries
      .splice(0)
      .map(({ frame, isSteer, id }) => (isSteer ? steerFailed(frame, LOST, id) : injectFailed(frame)));
  }

  /** An upstream that does not know a frame answers it with a plain 400, which is not the end of the response. */
  asRefusal(event: TurnEvent): TurnEvent | undefined {
    const entry = event.type === "error" ? this.#entries.find(({ state }) => state === "sent") : undefined;
    if (!entry) return undefined;
    const { blame, code = "invalid_input", message } = classifyEvent(event);
    if (blame !== "client") return undefined;
    return entry.isSteer ? steerFailed(entry.frame, UNSUPPORTED) : injectFailed(entry.frame, { code, message });
  }
}
