import { isDeepStrictEqual } from "node:util";

const STRING_OR_LONG_INTEGER = /("[^"\\]*(?:\\.[^"\\]*)*")|(?<![\d.])-?\d{16,}(?![\d.eE])/g;

/** Whether two JSON texts spell the same value. Text that is not JSON is the same as nothing. */
export function isSameJson(one: string, other: string): boolean {
  try {
    return isDeepStrictEqual(parseExactly(one), parseExactly(other));
  } catch {
    return false;
  }
}

/** A client that has rounded a long integer has called its tool with another number, which plain parsing would hide. */
function parseExactly(json: string): unknown {
  return JSON.parse(json.replace(STRING_OR_LONG_INTEGER, (token, string) => string ?? `{"\\u0000":"${token}"}`));
}
