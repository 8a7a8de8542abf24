import { hash } from "node:crypto";
import type { Credentials } from "../ports/account.js";
import { hasInput } from "../turn/call.js";
import { sessionOf } from "../turn/session.js";
import type { RoutedTurn } from "../turn/turn.js";
import { isHeaderValue, LITE, TURN_STATE } from "./headers.js";

const WEBSOCKET_BETA = "responses_websockets=2026-02-06";
const MAX_SESSION_ID_LENGTH = 64;
export const LITE_METADATA = "ws_request_header_x_openai_internal_codex_responses_lite";

/** A handshake's headers are fixed, so on a socket these travel in `client_metadata`, by key and header name. */
const PER_REQUEST = [
  [TURN_STATE, TURN_STATE],
  [LITE_METADATA, LITE],
  ["x-codex-turn-metadata", "x-codex-turn-metadata"],
  ["x-codex-parent-thread-id", "x-codex-parent-thread-id"],
  ["x-codex-window-id", "x-codex-window-id"],
] as const;

/** The headers for an upstream request or handshake: the client's allowed ones, and the account's credentials. */
export function upstreamHeaders(
  turn: RoutedTurn,
  credentials: Credentials,
  transport: "websocket" | "sse",
): Record<string, string> {
  const { traceparent: _ours, "openai-beta": beta, ...headers }: Record<string, string> = turn.headers;
  const betas = beta?.split(/\s*,\s*/).filter((name) => !name.startsWith("responses_websockets=")) ?? [];
  if (transport === "websocket") {
    betas.push(WEBSOCKET_BETA);
    delete headers[TURN_STATE];
    delete headers[LITE];
  } else if (turn.via === "websocket") {
    const metadata = turn.request.get<Record<string, unknown>>("client_metadata");
    for (const [key, name] of PER_REQUEST) {
      const value = metadata?.[key];
      if (isHeaderValue(value)) headers[name] = value;
    }
  }
  if (turn.account.kind === "codex" && hasInput(turn.call)) headers["session-id"] = backendSessionId(turn);
  if (betas.length > 0) headers["openai-beta"] = betas.join(", ");
  return Object.assign(headers, credentials.headers);
}

/** The ChatGPT backend finds its prompt cache by `session-id`, so each session needs a steady one, and not a long one. */
function backendSessionId(turn: RoutedTurn): string {
  const own = turn.headers["session-id"];
  if (own && own.length <= MAX_SESSION_ID_LENGTH) return own;
  return hash("sha1", sessionOf(turn)).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
}
