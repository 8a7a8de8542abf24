import { joinBytes } from "./json-object.js";
import { OPEN_ARRAY, Scanner } from "./scanner.js";

const OPEN = Buffer.from("[");
const COMMA = Buffer.from(",");
const CLOSE = Buffer.from("]");
const NOTHING = Buffer.alloc(0);

/** Each element's text, from an array that the scanner has accepted. Anything else has no elements. */
export function elementsOf(array: Buffer | undefined): Iterable<Buffer> {
  return elementsIn(contentOf(array));
}

/** The same, from an array's content. */
export function elementsIn(content: Buffer): Iterable<Buffer> {
  return new Scanner(content, Number.POSITIVE_INFINITY).elements();
}

/** What lies between an array's brackets, less the space around it. It is empty for anything else. */
export function contentOf(array: Buffer | undefined): Buffer {
  if (array?.[0] !== OPEN_ARRAY) return NOTHING;
  let start = 1;
  let end = array.length - 1;
  while (start < end && (array[start] as number) <= 0x20) start++;
  while (start < end && (array[end - 1] as number) <= 0x20) end--;
  return array.subarray(start, end);
}

/** The pieces of an array made of `parts`: each is one element, several with commas between them, or empty. */
export function arrayOf(parts: Iterable<Buffer>): Buffer[] {
  const chunks: Buffer[] = [OPEN];
  for (const part of parts) {
    if (part.length === 0) continue;
    if (chunks.length > 1) chunks.push(COMMA);
    chunks.push(part);
  }
  chunks.push(CLOSE);
  return chunks;
}

/** Undoes `arrayOf` without copying. Pieces that were cut in some other way are joined into one part. */
export function partsOf(pieces: readonly Buffer[]): Buffer[] {
  if (pieces[0] === OPEN) return pieces.filter((piece) => piece !== OPEN && piece !== COMMA && piece !== CLOSE);
  return [contentOf(joinBytes(pieces))];
}
