import { classifyEvent, type TurnEvent } from "@turnpike/core";

/** An upstream that has not refused a frame by now never will. */
const WINDOW_MS = 5000;

/**
 * A frame sent just as its response ends may still be refused, with an error frame that names no response.
 * This tells such an error from those of the next response on the socket.
 */
export class LateAnswers {
  #count = 0;
  #expiresAt = 0;

  /** Call it when a response ends with this many frames unanswered. */
  expect(count: number): void {
    if (count === 0) return;
    this.#count = (performance.now() < this.#expiresAt ? this.#count : 0) + count;
    this.#expiresAt = performance.now() + WINDOW_MS;
  }

  /** Whether the event is taken for the answer to one of those frames. */
  take(event: TurnEvent): boolean {
    if (this.#count === 0 || event.type !== "error" || performance.now() >= this.#expiresAt) return false;
    const { blame, reason } = classifyEvent(event);
    // Only a create can have a lost parent or rejected reasoning, so such an error belongs to the next response.
    if (blame !== "client" || reason === "lost_parent" || reason === "rejected_reasoning") return false;
    this.#count--;
    return true;
  }
}
