import { type Turn, TurnEvent, TurnFailure } from "@turnpike/core";
import { catchError, defer, map, type Observable, of, timeout } from "rxjs";
import type { ToolCall } from "./tool-call.js";

/** Only `true` allows a call. The client is told the text of `refuse`. */
export type Verdict = boolean | { readonly refuse: string };

export type ToolCallCheck = (call: ToolCall, turn: Turn) => Verdict | Promise<Verdict>;

/** Emits once: the refusal, or `undefined` for a call that is allowed. */
export function judge(ask: () => ReturnType<ToolCallCheck>, timeoutMs: number): Observable<TurnFailure | undefined> {
  return defer(async () => ask()).pipe(
    map((verdict) => {
      if (verdict === true) return undefined;
      return callRefused((verdict ? verdict.refuse : "") || "The gateway's rules do not allow it.");
    }),
    // An error's text may quote the call.
    catchError((error) =>
      of(callUnchecked(`Its check threw ${error instanceof Error ? error.name : "a value"}.`, error)),
    ),
    timeout({ first: timeoutMs, with: () => of(callUnchecked(`Its check took longer than ${timeoutMs} ms.`)) }),
  );
}

/** A refusal for want of a verdict. The log keeps no message of a refusal, so its type tells the two apart. */
export function callUnchecked(why: string, cause?: unknown): TurnFailure {
  return callRefused(why, "tool_call_unchecked", cause);
}

function callRefused(why: string, type = "tool_call_refused", cause?: unknown): TurnFailure {
  return new TurnFailure({
    blame: "client",
    phase: "output",
    // In a stream that has begun, Codex retries on any code that it does not know to be final.
    code: "invalid_prompt",
    type,
    message: `A tool call was refused. ${why}`,
    cause,
  });
}

/** The turn's ending. It keeps the usage of the upstream's own, so that the tokens count, and nothing of its output. */
export function refusedEnding(failure: TurnFailure, upstreams: TurnEvent | undefined): TurnEvent {
  const response = {
    id: upstreams?.responseId,
    status: "failed",
    output: [],
    error: { code: failure.code, message: failure.message },
    usage: upstreams?.response?.get("usage"),
  };
  return TurnEvent.of({ type: "response.failed", response }).withFailure(failure);
}
