import { hash } from "node:crypto";

/** A key is found by this, in constant time and with no comparison that could leak the key. */
export function hashKey(key: string): string {
  return hash("sha256", key);
}
