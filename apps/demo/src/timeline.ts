import type { AttemptSummary, TurnSummary } from "@turnpike/core";
import { paint } from "./paint.js";
import type { Observed } from "./scenes.js";

/** One turn: a line for each attempt that the gateway recorded, and one for what reached the client. */
export function timeline(summary: TurnSummary, [created, output, ending]: Observed["seen"][number]): string[] {
  const line = (atMs: number, who: string, what: string): string =>
    `${paint("dim", `${atMs} ms`.padStart(9))}  ${who}  ${what}`;
  const attempts = summary.attempts.map((attempt) =>
    line(
      attempt.startedAt - summary.startedAt,
      "gateway",
      `account ${attempt.accountId}, ${wayOf(attempt).padEnd(22)} ${outcomeOf(attempt)}`,
    ),
  );
  const seen = `${created} × response.created → ${output} → ${ending}`;
  return [...attempts, line(summary.durationMs, paint("cyan", "client "), seen)];
}

function wayOf({ transport, deflate }: AttemptSummary): string {
  return transport === "sse" ? "SSE" : `WebSocket, ${deflate ? "deflate" : "no deflate"}`;
}

function outcomeOf({ failure, outputAt }: AttemptSummary): string {
  if (!failure) return paint("green", "completed");
  const stage = failure.phase === "handshake" ? "at the handshake" : "before output";
  const cause = failure.status ? `status ${failure.status}` : failure.reason;
  return outputAt === undefined ? paint("yellow", `${cause} ${stage}`) : paint("red", `${cause} after output`);
}
