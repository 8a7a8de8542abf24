import { bitsAt, highestBit, readTable, type State, type StateTable, tableOf } from "./state-table.js";

const times = (count: number, value: number): number[] => new Array<number>(count).fill(value);

// The constants of RFC 8878, section 3.1.1.3.2.
const LITERAL_BITS = [...times(16, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
const MATCH_BITS = [...times(32, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
const MATCH_BASES = MATCH_BITS.map((_, code) => MATCH_BITS.slice(0, code).reduce((sum, bits) => sum + 2 ** bits, 3));
const PREDEFINED: Tables = [
  tableOf(6, [4, 3, ...times(11, 2), 1, 1, 1, ...times(9, 2), 3, 2, ...times(5, 1), ...times(4, -1)]),
  tableOf(5, [...times(6, 1), 2, 2, 2, ...times(15, 1), ...times(5, -1)]),
  tableOf(6, [1, 4, 3, ...times(6, 2), ...times(37, 1), ...times(7, -1)]),
];
const MODES = { predefined: 0, oneSymbol: 1, described: 2 };

type Tables = readonly [literalLengths: StateTable, offsets: StateTable, matchLengths: StateTable];

/**
 * Tells what compressed zstd blocks decode to without decoding them: the literals' count, which a header gives, plus
 * the length of each match. Give it every block in order, since one may use the tables of the one before.
 */
export class BlockMeter {
  readonly #tables: [...Tables] = [...PREDEFINED];

  /** @throws when the block is corrupt. */
  sizeOf(block: Buffer): number {
    const [literals, countAt] = readLiteralsHeader(block);
    const [matches, modesAt] = readMatchCount(block, countAt);
    if (matches === 0) return literals;
    return literals + sumMatches(block.subarray(this.#readTables(block, modesAt)), matches, this.#tables);
  }

  #readTables(block: Buffer, modesAt: number): number {
    let at = modesAt + 1;
    for (const [index, predefined] of PREDEFINED.entries()) {
      const mode = (block.readUInt8(modesAt) >> (6 - 2 * index)) & 3;
      if (mode === MODES.predefined) this.#tables[index] = predefined;
      else if (mode === MODES.described) [this.#tables[index], at] = readTable(block, at);
      else if (mode === MODES.oneSymbol) {
        this.#tables[index] = { log: 0, states: [{ symbol: block.readUInt8(at++), bits: 0, base: 0 }] };
      }
    }
    return at;
  }
}

function readLiteralsHeader(block: Buffer): [count: number, end: number] {
  const type = block.readUInt8(0) & 3;
  const format = (block.readUInt8(0) >> 2) & 3;
  if (type < 2) {
    const length = format & 1 ? 2 + (format >> 1) : 1;
    const count = block.readUIntLE(0, length) >> (length === 1 ? 3 : 4);
    return [count, length + (type === 0 ? count : 1)];
  }
  const length = Math.max(3, format + 2);
  const range = 2 ** (4 * length - 2);
  const sizes = Math.floor(block.readUIntLE(0, length) / 16);
  return [sizes % range, length + Math.floor(sizes / range)];
}

function readMatchCount(block: Buffer, at: number): [count: number, end: number] {
  const first = block.readUInt8(at);
  if (first < 128) return [first, at + 1];
  return first < 255 ? [block.readUInt16BE(at) - 0x8000, at + 2] : [block.readUInt16LE(at + 1) + 0x7f00, at + 3];
}

/** The stream is read from its last set bit down to its first bit. */
function sumMatches(stream: Buffer, count: number, [literals, offsets, matches]: Tables): number {
  let at = (stream.length - 1) * 8 + highestBit(stream.readUInt8(stream.length - 1));
  const take = (bits: number): number => {
    at -= bits;
    return bitsAt(stream, at, bits);
  };
  let literal = literals.states[take(literals.log)] as State;
  let offset = offsets.states[take(offsets.log)] as State;
  let match = matches.states[take(matches.log)] as State;
  let sum = 0;
  for (let left = count; at >= 0; ) {
    at -= offset.symbol;
    sum += (MATCH_BASES[match.symbol] as number) + take(MATCH_BITS[match.symbol] as number);
    at -= LITERAL_BITS[literal.symbol] as number;
    if (--left === 0) break;
    literal = literals.states[literal.base + take(literal.bits)] as State;
    match = matches.states[match.base + take(match.bits)] as State;
    offset = offsets.states[offset.base + take(offset.bits)] as State;
  }
  // A symbol that has no meaning has made this NaN.
  if (at !== 0) throw new SyntaxError("expected the end of a zstd block");
  return sum;
}
