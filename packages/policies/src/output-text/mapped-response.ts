import { TurnEvent, type TurnFailure } from "@turnpike/core";
import { type ChangeText, changeCopies, TEXT_STREAMS, withoutLogprobs } from "./text-copies.js";

/** Takes the next piece of one text, and gives what may be shown now. After the last piece it holds nothing back. */
export type ChangePiece = (piece: string, isLast: boolean) => string;

/** A text whose deltas are still coming. */
interface OpenText {
  readonly changePiece: ChangePiece;
  lastDelta: TurnEvent;
  original: string;
  shown: string;
}

/** Rewrites the events of one response, and numbers them anew, since deltas are dropped and added. */
export class MappedResponse {
  readonly #change: ChangeText;
  readonly #startText: () => ChangePiece;
  readonly #emit: (event: TurnEvent) => void;
  /** By the place of the text: `output_index/part index/`. */
  readonly #open = new Map<string, OpenText>();
  /** What each text has been shown as, so that its later copies agree and cost no second change. */
  readonly #shownAs = new Map<string, string>();
  #addedEvents = 0;
  /** The upstream's number for the latest event. */
  #lastNumber: number | undefined;

  constructor(change: ChangeText, startText: () => ChangePiece, emit: (event: TurnEvent) => void) {
    this.#change = change;
    this.#startText = startText;
    this.#emit = emit;
  }

  next(event: TurnEvent): void {
    const { type, kind, failure } = event;
    if (kind === "out-of-band") this.#emitNumbered(event);
    else if (!type.endsWith(".delta")) {
      // Text that was held back when a turn fails may be the start of something that must not be shown.
      if (!failure && (kind === "terminal" || type.endsWith(".done"))) this.#endTexts(placeOf(event));
      const changed = changeCopies(event, this.#changeOnce);
      this.#emitNumbered(failure ? changed.withFailure(this.changeFailure(failure)) : changed);
    } else if (TEXT_STREAMS.has(type.slice(0, -6))) this.#takeDelta(event);
    else this.#emitNumbered(event);
  }

  /** The upstream's own `response.failed` reaches the client, with whatever output it had. */
  changeFailure(failure: TurnFailure): TurnFailure {
    if (!failure.original) return failure;
    return failure.with({ original: changeCopies(TurnEvent.fromBytes(failure.original), this.#changeOnce).bytes });
  }

  readonly #changeOnce: ChangeText = (original) => {
    const shown = this.#shownAs.get(original) ?? this.#change(original);
    this.#shownAs.set(original, shown);
    return shown;
  };

  #takeDelta(event: TurnEvent): void {
    const place = placeOf(event) + event.type;
    const text = this.#open.get(place) ?? { changePiece: this.#startText(), lastDelta: event, original: "", shown: "" };
    const piece = event.get<string>("delta") ?? "";
    this.#open.set(place, text);
    text.lastDelta = event;
    text.original += piece;
    this.#addedEvents--;
    this.#emitDelta(text, text.changePiece(piece, false), event.get("sequence_number"));
  }

  #endTexts(within: string): void {
    for (const [place, text] of this.#open) {
      if (!place.startsWith(within)) continue;
      this.#open.delete(place);
      this.#emitDelta(text, text.changePiece("", true), this.#lastNumber);
      this.#shownAs.set(text.original, text.shown);
    }
  }

  #emitDelta(text: OpenText, delta: string, number: number | undefined): void {
    this.#lastNumber = number;
    if (delta === "") return;
    const { lastDelta } = text;
    text.shown += delta;
    this.#addedEvents++;
    const sequence_number = number === undefined ? undefined : number + this.#addedEvents;
    this.#emit(lastDelta.with({ delta, sequence_number, ...withoutLogprobs(lastDelta.get("logprobs")) }));
  }

  #emitNumbered(event: TurnEvent): void {
    const number = event.get<number>("sequence_number");
    this.#lastNumber = number ?? this.#lastNumber;
    const isInPlace = number === undefined || this.#addedEvents === 0;
    this.#emit(isInPlace ? event : event.with({ sequence_number: number + this.#addedEvents }));
  }
}

/** As much of a text's place as the event names: an item's ends all its parts, and a terminal event's ends everything. */
function placeOf(event: TurnEvent): string {
  if (event.kind === "terminal") return "";
  const item = `${event.get("output_index")}/`;
  const part = event.get("content_index") ?? event.get("summary_index");
  return part === undefined ? item : `${item}${part}/`;
}
