import { classifyEvent, type Item, steerFailed, type TurnEvent, type TurnRequest } from "@turnpike/core";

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

/** The steers on one socket whose input has been neither used nor handed back, in the order in which they went up. */
export class SteerLedger {
  #steers: Steer[] = [];

  get isEmpty(): boolean {
    return this.#steers.length === 0;
  }

  get hasAccepted(): boolean {
    return this.#steers.some(({ state }) => state !== "sent");
  }

  /** Whether the upstream owes no further word on any of them. */
  get isSettled(): boolean {
    return this.#steers.every(({ state }) => state === "pending");
  }

  get acceptedInput(): Item[] {
    return this.#steers.flatMap(({ state, frame }) => (state === "sent" ? [] : frame.input));
  }

  add(frame: TurnRequest): void {
    this.#steers.push({ frame, state: "sent" });
  }

  /** Takes note of a `response.steer.*` event, and ignores any other. */
  read(event: TurnEvent): void {
    if (!event.type.startsWith("response.steer.")) return;
    const id = event.fields.object("steer")?.get<string>("id");
    // A first answer names no frame, but answers come in the order of the frames.
    const steer =
      this.#steers.find((known) => id !== undefined && known.id === id) ??
      this.#steers.find(({ state }) => state === "sent");
    if (!steer) return;
    steer.id = id;
    if (event.type === "response.steer.failed") this.#steers.splice(this.#steers.indexOf(steer), 1);
    else steer.state = event.type === "response.steer.pending" ? "pending" : "accepted";
  }

  /** Moves the steers that have had no answer yet to a ledger of their own. */
  splitOffUnanswered(): SteerLedger {
    const unanswered = new SteerLedger();
    unanswered.#steers = this.#steers.filter(({ state }) => state === "sent");
    this.#steers = this.#steers.filter(({ state }) => state !== "sent");
    return unanswered;
  }

  /** Empties the ledger into one `response.steer.failed` for each steer, so that no input is lost in silence. */
  handBack(): TurnEvent[] {
    return this.#steers.splice(0).map(({ frame, id }) => steerFailed(frame, LOST, id));
  }

  /** An upstream without steering answers the frame with a plain 400, which is not the end of the response. */
  asRefusal(event: TurnEvent): TurnEvent | undefined {
    const steer = event.type === "error" ? this.#steers.find(({ state }) => state === "sent") : undefined;
    return steer && classifyEvent(event).reason === "refused" ? steerFailed(steer.frame, UNSUPPORTED) : undefined;
  }
}
