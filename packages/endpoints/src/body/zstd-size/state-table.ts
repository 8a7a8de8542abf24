/** A decoding table of zstd's entropy coder (RFC 8878, section 4.1). A state leads to `base` plus its next `bits`. */
export interface StateTable {
  readonly log: number;
  readonly states: readonly State[];
}

export interface State {
  readonly symbol: number;
  readonly bits: number;
  readonly base: number;
}

const MAX_LOG = 9;
const MAX_SYMBOLS = 53;
/** The count of a symbol that is rarer than one state in the table. */
const RARE = -1;

/** Up to 16 bits from bit `at` on. Bits outside the bytes are zero. */
export function bitsAt(bytes: Buffer, at: number, count: number): number {
  const first = at >> 3;
  const word = (bytes[first] ?? 0) | ((bytes[first + 1] ?? 0) << 8) | ((bytes[first + 2] ?? 0) << 16);
  return (word >> (at & 7)) & ((1 << count) - 1);
}

export function highestBit(value: number): number {
  return 31 - Math.clz32(value);
}

/** Builds the table in which each symbol has as many of the `2 ** log` states as its count says. */
export function tableOf(log: number, counts: readonly number[]): StateTable {
  const size = 1 << log;
  const symbols = new Array<number>(size).fill(0);
  let firstRare = size;
  for (const [symbol, count] of counts.entries()) if (count === RARE) symbols[--firstRare] = symbol;
  let at = 0;
  for (const [symbol, count] of counts.entries()) {
    for (let left = count; left > 0; left--) {
      symbols[at] = symbol;
      do at = (at + (size >> 1) + (size >> 3) + 3) & (size - 1);
      while (at >= firstRare);
    }
  }
  const ranks = counts.map(Math.abs);
  const states = symbols.map((symbol) => {
    const rank = (ranks[symbol] as number)++;
    const bits = log - highestBit(rank);
    return { symbol, bits, base: (rank << bits) - size };
  });
  return { log, states };
}

/** Reads the description of a table that starts at byte `start`. @throws when it is corrupt. */
export function readTable(bytes: Buffer, start: number): [table: StateTable, end: number] {
  let at = start * 8;
  const take = (count: number): number => {
    at += count;
    return bitsAt(bytes, at - count, count);
  };
  const log = take(4) + 5;
  const counts: number[] = [];
  for (let left = 1 << log; left > 0; ) {
    if (log > MAX_LOG || counts.length >= MAX_SYMBOLS) throw new SyntaxError("expected a zstd table");
    // The smallest values take one bit less.
    const shortBits = highestBit(left + 1);
    const shortValues = (2 << shortBits) - left - 2;
    let value = take(shortBits);
    if (value >= shortValues && take(1) === 1) value += (1 << shortBits) - shortValues;
    counts.push(value - 1);
    left -= Math.abs(value - 1);
    for (let zeros = 3; value === 1 && zeros === 3 && counts.length < MAX_SYMBOLS; ) {
      zeros = take(2);
      counts.push(...new Array<number>(zeros).fill(0));
    }
  }
  return [tableOf(log, counts), (at + 7) >> 3];
}
