import { isUtf8 } from "node:buffer";
import { refusal } from "../failure/turn-failure.js";

/** Parsed, a value of three bytes takes sixty, so the limit on size alone would let one request exhaust the heap. */
const MAX_VALUES = 1_000_000;
const BYTE_ORDER_MARK = 0xefbbbf;

/** Runs `scan` on a client's JSON, under the rules for any request. @throws TurnFailure (400) that names the fault. */
export function scanRequest<Scanned>(
  bytes: Buffer,
  maxDepth: number | undefined,
  scan: (source: Buffer, maxDepth: number | undefined, maxValues: number) => Scanned,
): Scanned {
  if (!isUtf8(bytes)) throw refusal(400, "invalid_json", "The request is not valid UTF-8. Send JSON encoded as UTF-8.");
  const hasMark = bytes.length > 3 && bytes.readUIntBE(0, 3) === BYTE_ORDER_MARK;
  try {
    return scan(hasMark ? bytes.subarray(3) : bytes, maxDepth, MAX_VALUES);
  } catch (error) {
    throw refusal(400, "invalid_json", `The request is not valid JSON: ${(error as Error).message}.`);
  }
}
