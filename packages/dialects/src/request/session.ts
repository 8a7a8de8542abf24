import type { IncomingHttpHeaders } from "node:http";
import { crc32 } from "node:zlib";
import type { HeaderMap } from "@turnpike/core";
import { identifier } from "./names.js";

const SESSION_HEADERS = ["session-id", "x-claude-code-session-id", "x-session-id", "x-session-affinity"];
const THREAD_HEADERS = ["thread-id", "x-claude-code-agent-id"];

/** How a conversation starts, which each of its later requests repeats. */
export interface Opening {
  readonly systemPrompt: Buffer;
  readonly firstMessage: Buffer;
  readonly hasTools: boolean;
}

export interface Session {
  /** `session-id` keeps a conversation on its account, and `thread-id` keeps it on a socket of its own. */
  readonly headers: HeaderMap;
  readonly promptCacheKey: string;
}

/**
 * The session that the client names, or else one that is known by its opening. A side request or a sub-agent shares the
 * main loop's session but opens otherwise. So it gets another thread, and leaves the main loop's socket ready for a delta.
 */
export function findSession(headers: IncomingHttpHeaders, namedInBody: string | undefined, opening: Opening): Session {
  const named = firstOf(headers, SESSION_HEADERS) || namedInBody;
  const promptSum = crc32(opening.systemPrompt);
  const openingSum = crc32(opening.firstMessage, promptSum);
  const session = named ? identifier(named) : `conversation-${openingSum}`;
  const thread = crc32(`${session} ${firstOf(headers, THREAD_HEADERS)} ${opening.hasTools}`, openingSum);
  // Lone questions under one long prompt would each miss the cache if each had a key of its own.
  const sharesPrompt = !named && !opening.hasTools && opening.systemPrompt.length > 0;
  return {
    headers: { "session-id": session, "thread-id": `thread-${thread}` },
    promptCacheKey: sharesPrompt ? `prompt-${promptSum}` : session,
  };
}

function firstOf(headers: IncomingHttpHeaders, names: readonly string[]): string | undefined {
  return names.map((name) => headers[name]?.toString()).find(Boolean);
}
