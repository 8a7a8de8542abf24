import { randomInt } from "node:crypto";

const CLOCK_DIGITS = 16;
const WRITER_DIGITS = 14;

/** A clock and a writer, as digits of a fixed width, so that JavaScript, SQLite and Lua all order it as text. */
export type Version = string;

/**
 * Makes the versions of one writer. Each is above the one that it replaces even if this clock is behind, and two
 * writers never tie, which would leave each with its own value.
 */
export function versionMaker(): (replaced: Version | undefined) => Version {
  const writer = String(randomInt(10 ** (WRITER_DIGITS - 1), 10 ** WRITER_DIGITS));
  return (replaced = "") => {
    const clock = Math.max(Date.now() * 1000, Number(replaced.slice(0, CLOCK_DIGITS)) + 1);
    return String(clock).padStart(CLOCK_DIGITS, "0") + writer;
  };
}
