import type { TurnEvent } from "@turnpike/core";
import { ITEM_ADDED, type ToolCall } from "./tool-call.js";

/** The fields in which an event that is no delta repeats a part of its call. */
const REPEATED_PARTS = ["arguments", "input", "command", "diff"];

/** Says which item of a response is meant. An upstream may leave either out. */
export interface Place {
  readonly index: unknown;
  readonly id: unknown;
}

export function placeOf(event: TurnEvent): Place {
  return { index: event.get("output_index"), id: event.get("item_id") ?? event.get<ToolCall | null>("item")?.id };
}

/** The events that lead up to one call. Some clients build the call from these, and not from the finished item. */
export class StreamedCall {
  /** The finished call, once the check has allowed it. */
  #allowed: ToolCall | undefined;
  #agrees = false;
  readonly #place: Place;
  readonly #pieces: TurnEvent[] = [];

  constructor(place: Place) {
    this.#place = place;
  }

  get isOpen(): boolean {
    return this.#allowed === undefined;
  }

  isAt({ index, id }: Place): boolean {
    const fits = (theirs: unknown, mine: unknown): boolean =>
      theirs === undefined || mine === undefined || theirs === mine;
    return fits(index, this.#place.index) && fits(id, this.#place.id);
  }

  add(piece: TurnEvent): void {
    this.#pieces.push(piece);
  }

  allow(call: ToolCall): void {
    this.#allowed = call;
    this.#agrees = addUpTo(call, this.#pieces);
  }

  /** What the client may see of a piece. Where the pieces tell another story, the allowed call takes their place. */
  visible(piece: TurnEvent): TurnEvent | undefined {
    if (this.#agrees) return piece;
    return this.#allowed && piece.type === ITEM_ADDED ? piece.with({ item: this.#allowed }) : undefined;
  }
}

function addUpTo(call: ToolCall, pieces: readonly TurnEvent[]): boolean {
  const texts = textsIn(call.arguments ?? call.input ?? call.action ?? call.operation);
  const joined = new Map<string, string>();
  for (const piece of pieces) {
    const { type, item, delta, name = call.name, command_index, ...fields } = piece.toJSON();
    const stream = `${type} ${command_index}`;
    if (delta !== undefined) joined.set(stream, `${joined.get(stream) ?? ""}${delta}`);
    const parts = textsIn(REPEATED_PARTS.map((key) => fields[key]));
    const { status: _changes, ...begun } = (item ?? {}) as ToolCall;
    if (name !== call.name || !isOutlineOf(begun, call) || parts.some((part) => part && !texts.includes(part))) {
      return false;
    }
  }
  return [...joined.values()].every((text) => texts.includes(text));
}

/** Whether each value is either still empty or already final. */
function isOutlineOf(begun: unknown, final: unknown): boolean {
  if (typeof begun !== "object" || begun === null) return begun === "" || begun === null || begun === final;
  return Object.entries(begun).every(([key, value]) => isOutlineOf(value, (final as ToolCall | undefined)?.[key]));
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
