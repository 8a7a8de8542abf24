import type { TurnEvent } from "@turnpike/core";

/** Numbers the events that the gateway adds to a response. Strict clients stop at one without a `sequence_number`. */
export class SequenceNumbers {
  #last: TurnEvent | undefined;
  #count = 0;

  /** Call it for each preamble and output event. It reads nothing. */
  note(event: TurnEvent): void {
    this.#last = event;
    this.#count++;
  }

  /** Repeats the last number. The next one is the upstream's to give, and a client that resumed after it would miss that event. */
  asLast(event: TurnEvent): TurnEvent {
    return event.with({ sequence_number: Math.max(0, this.#lastNumber()) });
  }

  /** For an ending. */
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
