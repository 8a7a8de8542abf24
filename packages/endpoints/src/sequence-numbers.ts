import type { TurnEvent } from "@turnpike/core";

/** Numbers the events that the gateway adds to a response. Strict clients stop at one without a `sequence_number`. */
export class SequenceNumbers {
  #last: TurnEvent | undefined;
  #count = 0;

  /** Call it for each preamble and output event. The event is parsed only if a number is needed later. */
  note(event: TurnEvent): void {
    this.#last = event;
    this.#count++;
  }

  /** For a keepalive, which repeats the last number. If it took the next, a client that resumed would skip a real event. */
  asLast(event: TurnEvent): TurnEvent {
    return event.with({ sequence_number: Math.max(0, this.#lastNumber()) });
  }

  /** For a terminal event, which takes the next number unless it has one. */
  asNext(event: TurnEvent): TurnEvent {
    return event.fields.has("sequence_number") ? event : event.with({ sequence_number: this.#lastNumber() + 1 });
  }

  #lastNumber(): number {
    try {
      const given = this.#last?.get("sequence_number");
      if (typeof given === "number") return given;
    } catch {
      // The last event was malformed, which may be why the turn is ending.
    }
    return this.#count - 1;
  }
}
