// A state machine for the inside of a JSON string that takes two bytes a step and does not branch on them. Source code
// has an escape every few words, and a search that stops at each is two and a half times slower.
// A state is a shift: `STEPS[pair] >> state` has the next state in its low five bits, which is all that a shift reads.
const IN_TEXT = 0;
const AFTER_BACKSLASH = 5;
/** A closing quote, a `\u` escape or a fault. No byte leads out of it. */
const NEEDS_A_LOOK = 10;
const STATE_MASK = 31;
const STATES = [IN_TEXT, AFTER_BACKSLASH, NEEDS_A_LOOK];

const SIMPLE_ESCAPES = new Set<number | undefined>(Buffer.from('"\\/bfnrt'));
/** By two bytes, read as a little-endian number. */
const STEPS = buildSteps();

export function isSimpleEscape(byte: number | undefined): boolean {
  return SIMPLE_ESCAPES.has(byte);
}

/** Passes, eight bytes at a time, the part of a string that needs no closer look. It never stops inside an escape. */
export function leap(words: DataView, from: number, end: number): number {
  const steps = STEPS;
  let state = IN_TEXT;
  let at = from;
  for (; at <= end - 8; at += 8) {
    const low = words.getInt32(at, true);
    const high = words.getInt32(at + 4, true);
    const halfway = (steps[low >>> 16] as number) >> ((steps[low & 0xffff] as number) >> state);
    const next = ((steps[high >>> 16] as number) >> ((steps[high & 0xffff] as number) >> halfway)) & STATE_MASK;
    if (next === NEEDS_A_LOOK) break;
    state = next;
  }
  return state === AFTER_BACKSLASH ? at - 1 : at;
}

function step(state: number, byte: number): number {
  if (state === AFTER_BACKSLASH) return isSimpleEscape(byte) ? IN_TEXT : NEEDS_A_LOOK;
  if (state === NEEDS_A_LOOK || byte === 0x22 || byte < 0x20) return NEEDS_A_LOOK;
  return byte === 0x5c ? AFTER_BACKSLASH : IN_TEXT;
}

function buildSteps(): Uint16Array {
  const steps = new Uint16Array(0x10000);
  // Bytes are of only a few kinds, so most rows are copies, and start-up does not pay for 65,536 entries.
  const rows = new Map<string, Uint16Array>();
  for (let second = 0; second < 0x100; second++) {
    const kind = STATES.map((state) => step(state, second)).join();
    const entry = (_: number, first: number): number =>
      STATES.reduce((bits, state) => bits | (step(step(state, first), second) << state), 0);
    if (!rows.has(kind)) rows.set(kind, new Uint16Array(0x100).map(entry));
    steps.set(rows.get(kind) as Uint16Array, second << 8);
  }
  return steps;
}
