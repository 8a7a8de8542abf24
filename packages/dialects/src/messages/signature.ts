import type { JsonTree } from "@turnpike/core";

/** Tells the gateway's signatures from Claude's. Clients store them, so another format needs another version. */
const PREFIX = "turnpike.1.";
const QUOTED_PREFIX = Buffer.from(`"${PREFIX}`);
const QUOTE = Buffer.from('"');

/** A thinking block's signature, which every Messages client sends back, carries the model's encrypted reasoning. */
export function signatureOf(encryptedContent: string | undefined): string {
  return PREFIX + (encryptedContent ?? "");
}

/** The encrypted reasoning in a signature, as a JSON string, unless it has none or is not the gateway's. */
export function encryptedContentIn({ raw }: JsonTree): Buffer | undefined {
  const { length } = QUOTED_PREFIX;
  const isOurs = raw.length > length + 1 && QUOTED_PREFIX.equals(raw.subarray(0, length));
  return isOurs ? Buffer.concat([QUOTE, raw.subarray(length)]) : undefined;
}
