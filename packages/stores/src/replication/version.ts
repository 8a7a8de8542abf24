import { randomInt } from "node:crypto";

const CLOCK_DIGITS = 16;
const WRITER_DIGITS = 14;

/** A clock and a writer, as digits of fixed widths, so that JavaScript, SQLite and Lua all order it as text. */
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

/**
 * The version of an edit that must lose to a deletion, whenever that is made: the entry's first version, followed by the
 * edit's own. Edits are ordered among themselves as usual, and all of them come before any plain version that follows the first.
 */
export function editVersion(replaced: Version, next: (replaced: Version) => Version): Version {
  const plainLength = CLOCK_DIGITS + WRITER_DIGITS;
  return replaced.slice(0, plainLength) + next(replaced.slice(plainLength));
}
