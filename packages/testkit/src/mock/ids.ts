import { randomBytes } from "node:crypto";

// Random for each process, so that ids from two mocks, or from before a restart, never collide.
const PROCESS_MARK = randomBytes(4).toString("hex");
let count = 0;

export function newId(prefix: string): string {
  return `${prefix}_${PROCESS_MARK}${String(++count).padStart(8, "0")}`;
}
