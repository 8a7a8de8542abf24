import { MIN_HISTORY_KEY_LENGTH } from "@turnpike/core";
import * as Schema from "effect/Schema";
import type { ConfigPath, Problem } from "./config-error.js";
import { Flag, optional, Period, Size, Text } from "./values.js";

const SEVERAL_IN_ONE = `looks like several keys in one text. Write a list, with a variable for each: ["\${NEW}", "\${OLD}"].`;

export const HistorySchema = Schema.Struct({
  persist: optional(Flag, "Saves conversations, encrypted, under stateDir or in Redis. Default: false."),
  key: optional(
    Schema.Union([Text, Schema.Array(Text)]).annotate({ expected: "a secret, or a list of secrets" }),
    "A secret of 32 characters or more. In a list, the first encrypts and each of them decrypts.",
  ),
  retention: optional(Period, "How long a conversation is kept after its last turn. Default: 24h."),
  maxSize: optional(Size, "All that is saved. Default: 4GiB on disk, or 256MiB in Redis."),
});

export function* checkHistory({ persist, key = [] }: typeof HistorySchema.Type = {}): Iterable<Problem> {
  const advice = "Make one with: openssl rand -base64 32";
  const path: ConfigPath = ["history", "key"];
  if (persist && key.length === 0) yield { path, message: `is missing, and persist needs it. ${advice}` };
  for (const [index, secret] of [key].flat().entries()) {
    const at = typeof key === "string" ? path : [...path, index];
    if (!isLongEnough(secret)) {
      yield { path: at, message: `must have ${MIN_HISTORY_KEY_LENGTH} characters or more. ${advice}` };
    } else if (secret.split(/[\s,;]/).filter(isLongEnough).length > 1) {
      // Taken as one new secret, it would leave every saved conversation unreadable without a word.
      yield { path: at, message: SEVERAL_IN_ONE };
    }
  }
}

function isLongEnough(secret: string): boolean {
  return secret.length >= MIN_HISTORY_KEY_LENGTH;
}
