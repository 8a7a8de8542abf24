import { hash, randomBytes } from "node:crypto";

// Random for each process, so that ids from two mocks, or from before a restart, never collide.
const PROCESS_SALT = randomBytes(8).toString("hex");
const marks = new Map<string, string>();
let count = 0;

/** An id such as `msg_…`. One that is made for an account can be traced to it with `isMadeBy`. */
export function newId(prefix: string, accountId = ""): string {
  return `${prefix}_${markOf(accountId)}${String(++count).padStart(8, "0")}`;
}

export function isMadeBy(id: string, accountId: string): boolean {
  return id.includes(`_${markOf(accountId)}`);
}

function markOf(accountId: string): string {
  const mark = marks.get(accountId) ?? hash("sha1", PROCESS_SALT + accountId).slice(0, 8);
  marks.set(accountId, mark);
  return mark;
}

/** Opaque to clients, but it lets the mock tell which account made an item. */
export function encryptedContent(accountId: string, itemId = ""): string {
  return `encrypted.${Buffer.from(accountId).toString("hex")}.${itemId}`;
}
