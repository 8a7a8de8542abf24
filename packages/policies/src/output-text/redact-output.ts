import type { Policy } from "@turnpike/core";
import { mapOutputText } from "./map-output-text.js";
import type { ChangePiece } from "./mapped-response.js";

/** A match that is still growing is held past `maxLength`, up to this many times that. */
const GROWTH_FACTOR = 16;

export interface RedactOptions {
  /** The longest match that is sure to be found across deltas. So much text is held back as it streams. Default: 256. */
  readonly maxLength?: number;
}

type Replacement = string | ((match: string, ...groups: string[]) => string);

/**
 * Replaces every match in the text that the model writes, as `String.replaceAll` would, wherever a client can read it.
 * Tool arguments are not covered: see `guardToolCalls`.
 *
 * @example redactOutput(/sk-[\w-]{20,200}/, "[key]")
 */
export function redactOutput(pattern: RegExp, replacement: Replacement, options: RedactOptions = {}): Policy {
  const { maxLength = 256 } = options;
  if (!(pattern instanceof RegExp)) throw new TypeError("redactOutput takes a regular expression, such as /sk-\\w+/.");
  if (!Number.isInteger(maxLength) || maxLength < 1)
    throw new RangeError("maxLength must be a whole number, 1 or more.");
  const flags = pattern.flags.replace(/[gy]/g, "");
  const everywhere = new RegExp(pattern, `${flags}g`);
  const here = new RegExp(pattern, `${flags}y`);

  /** What one match becomes. It is replaced among its neighbours, for the sake of `$1` and lookarounds. */
  const replaced = (text: string, start: number, end: number): string => {
    const from = Math.max(0, start - maxLength);
    const around = text.slice(from, end + maxLength);
    here.lastIndex = start - from;
    const result = around.replace(here, replacement as string);
    return result.slice(start - from, result.length - (from + around.length - end));
  };

  const inPieces = (): ChangePiece => {
    /** What has not been shown yet, after some text that has, which `\b`, `^` and lookbehinds need to see. */
    let text = "";
    let shownTo = 0;
    return (piece, isLast) => {
      text += piece;
      // A match that starts before this point has all its text here.
      let settledTo = isLast ? Infinity : text.length - maxLength;
      if (isLowSurrogate(text.charCodeAt(settledTo))) settledTo--;
      if (settledTo <= shownTo) return "";
      let shown = "";
      everywhere.lastIndex = shownTo;
      for (const { index, 0: match } of text.matchAll(everywhere)) {
        const end = index + match.length;
        const mayGrow = !isLast && end === text.length && match.length < GROWTH_FACTOR * maxLength;
        if (mayGrow) settledTo = Math.min(settledTo, index);
        if (index >= settledTo) break;
        shown += text.slice(shownTo, index) + replaced(text, index, end);
        shownTo = end;
      }
      const cut = Math.max(shownTo, Math.min(settledTo, text.length));
      shown += text.slice(shownTo, cut);
      shownTo = Math.min(cut, maxLength);
      text = text.slice(cut - shownTo);
      return shown;
    };
  };
  return mapOutputText((text) => text.replace(everywhere, replacement as string), { inPieces });
}

function isLowSurrogate(code: number): boolean {
  return code >= 0xdc00 && code <= 0xdfff;
}
