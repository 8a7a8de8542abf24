import type { TurnEvent } from "@turnpike/core";
import { type Place, placeOf, StreamedCall } from "./streamed-call.js";
import { ITEM_ADDED, isHarmless, isToolCall, type ToolCall } from "./tool-call.js";

/** Such as `response.function_call_arguments.delta`. */
const NAMES_A_CALL = /_call[._]/;

/** Keeps back the events of calls that are not whole yet, and, for the sake of order, all that come after them. */
export class HeldEvents {
  bytes = 0;
  readonly #emit: (event: TurnEvent) => void;
  readonly #held: { readonly event: TurnEvent; readonly pieceOf: StreamedCall | undefined }[] = [];
  #open: StreamedCall[] = [];

  constructor(emit: (event: TurnEvent) => void) {
    this.#emit = emit;
  }

  /** Takes the next event, whose whole calls the check has allowed. */
  add(event: TurnEvent): void {
    const pieceOf = isHarmless(event) ? undefined : this.#follow(event);
    if (!pieceOf && this.#held.length === 0) {
      this.#emit(event);
      return;
    }
    this.#held.push({ event, pieceOf });
    this.bytes += event.bytes.length;
    if (event.kind === "terminal") this.end();
    else if (!this.#held[0]?.pieceOf?.isOpen) this.#release(this.#held.findIndex((held) => held.pieceOf?.isOpen));
  }

  /** Lets go of everything but the calls that never became whole. */
  end(): void {
    this.#release(-1);
  }

  /** Returns the call of which the event is a piece, if it is one. */
  #follow(event: TurnEvent): StreamedCall | undefined {
    if (event.kind === "terminal" && this.#open.length > 0) {
      for (const [index, item] of [event.response?.get("output")].flat().entries()) {
        if (isToolCall(item)) this.#close({ index, id: item.id }, item);
      }
    }
    if (event.kind !== "output") return undefined;
    const item = event.get("item");
    const place = placeOf(event);
    if (item && !isToolCall(item)) return undefined;
    if (isToolCall(item) && event.type !== ITEM_ADDED) return void this.#close(place, item);

    let call = this.#open.find((open) => open.isAt(place));
    if (!call && (item || NAMES_A_CALL.test(event.type))) {
      call = new StreamedCall(place);
      this.#open.push(call);
    }
    call?.add(event);
    return call;
  }

  #close(place: Place, allowed: ToolCall): void {
    this.#open.find((open) => open.isAt(place))?.allow(allowed);
    this.#open = this.#open.filter(({ isOpen }) => isOpen);
  }

  /** Emits the events before `end`, or all for -1. */
  #release(end: number): void {
    for (const { event, pieceOf } of this.#held.splice(0, end < 0 ? this.#held.length : end)) {
      this.bytes -= event.bytes.length;
      const visible = pieceOf ? pieceOf.visible(event) : event;
      if (visible) this.#emit(visible);
    }
  }
}
