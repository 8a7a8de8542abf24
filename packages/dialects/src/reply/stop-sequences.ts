import type { Field } from "../request/field.js";

/** Each is looked for in every delta. */
const MAX_SEQUENCES = 64;
const MAX_SEQUENCE_LENGTH = 256;

/** Cuts a text at the first stop sequence, wherever its deltas happen to be split. Responses has no such setting. */
export class StopSequences {
  /** The sequence that ended the text. */
  matched: string | undefined;
  readonly #sequences: readonly string[];
  #heldBack = "";

  private constructor(sequences: readonly string[]) {
    this.#sequences = sequences;
  }

  /** From a string, or a list of them. `undefined` if that leaves none. */
  static from(field: Field | undefined): StopSequences | undefined {
    if (!field) return undefined;
    const sequences: string[] = [];
    for (const each of field.isString ? [field] : field.parts()) {
      const sequence = each.name();
      if (sequence.length > MAX_SEQUENCE_LENGTH)
        throw each.invalid(`must have at most ${MAX_SEQUENCE_LENGTH} characters`);
      if (sequence && sequences.push(sequence) > MAX_SEQUENCES)
        throw field.invalid(`must list at most ${MAX_SEQUENCES}`);
    }
    // Of two that end at the same place, the longer is to win.
    return sequences.length > 0 ? new StopSequences(sequences.sort((a, b) => b.length - a.length)) : undefined;
  }

  /** Takes more text, and returns as much as is now known to come before any stop sequence. */
  pass(delta: string): string {
    const text = this.#heldBack + delta;
    let matchEnd = Infinity;
    for (const sequence of this.#sequences) {
      const at = text.indexOf(sequence);
      if (at < 0 || at + sequence.length >= matchEnd) continue;
      matchEnd = at + sequence.length;
      this.matched = sequence;
    }
    const safeLength = this.matched ? matchEnd - this.matched.length : this.#firstPossibleStart(text);
    this.#heldBack = this.matched ? "" : text.slice(safeLength);
    return text.slice(0, safeLength);
  }

  /** Returns what was held back, at the end of a message. */
  flush(): string {
    const rest = this.#heldBack;
    this.#heldBack = "";
    return rest;
  }

  #firstPossibleStart(text: string): number {
    let first = text.length;
    for (const sequence of this.#sequences) {
      const opener = sequence.charAt(0);
      let at = text.indexOf(opener, text.length - sequence.length + 1);
      while (at >= 0 && at < first && !sequence.startsWith(text.slice(at))) at = text.indexOf(opener, at + 1);
      if (at >= 0 && at < first) first = at;
    }
    return first;
  }
}
