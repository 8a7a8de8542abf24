import type { AttemptSummary } from "@turnpike/core";
import type { VNode } from "preact";
import type { TurnView } from "../../api.js";
import { bytes, duration } from "../format.js";
import { Copyable } from "../parts/copyable.js";
import { Cause } from "./cause.js";
import { extentOf, type Span, type Step, stepsOf } from "./steps.js";

export const TRANSPORTS: Record<string, string> = { websocket: "WebSocket", sse: "SSE", http: "HTTP" };

/** A turn's upload, waits and attempts, on one time scale. */
export function Timeline({ turn }: { turn: TurnView }): VNode {
  return (
    <ol class="timeline" aria-label="Timeline">
      {stepsOf(turn).map((step, index) => (
        <Line key={index} turn={turn} step={step} />
      ))}
    </ol>
  );
}

function Line({ turn, step: { attempt, spans } }: { turn: TurnView; step: Step }): VNode {
  const extent = extentOf(turn);
  const share = (ms: number): string => `${(100 * ms) / Math.max(extent.to - extent.from, 1)}%`;
  return (
    <li>
      <div>
        {attempt ? <strong class="name">{attempt.accountId ?? "No account"}</strong> : spans[0]?.name}
        {attempt &&
          factsOf(attempt, turn).map((fact) => (
            <span key={fact} class="fact">
              {fact}
            </span>
          ))}
      </div>
      <div class="track" aria-hidden="true">
        {spans.map(({ name, tone, from, to }) => (
          <span key={name} class={`bar ${tone}`} style={{ left: share(from - extent.from), width: share(to - from) }} />
        ))}
      </div>
      <span class="number">{duration(spans.reduce((sum, { from, to }) => sum + to - from, 0))}</span>
      {attempt && <Story turn={turn} attempt={attempt} spans={spans} />}
    </li>
  );
}

function Story({ turn, attempt, spans }: { turn: TurnView; attempt: AttemptSummary; spans: readonly Span[] }): VNode {
  const { failure, outputAt, endedAt, upstreamRequestId, droppedFields } = attempt;
  const lostRace = !failure && endedAt && !outputAt && turn.attempts.some((other) => other.outputAt);
  return (
    <div class="story small">
      <p class="stages">
        {spans.map(({ name, tone, from, to }) => (
          <span key={name} class={`key ${tone}`}>{`${name} ${duration(to - from)}`}</span>
        ))}
      </p>
      {failure && (
        <p>
          <Cause failure={failure} />
        </p>
      )}
      {lostRace && <p>Cancelled, since another attempt gave output first.</p>}
      {droppedFields && <p>Left out for this account: {droppedFields.join(", ")}.</p>}
      {upstreamRequestId && (
        <p class="muted">
          Upstream request <Copyable label="the upstream's request id" text={upstreamRequestId} />
        </p>
      )}
    </div>
  );
}

function factsOf(
  { model, hedged, transport, socket, deflate, body, bodyBytes }: AttemptSummary,
  turn: TurnView,
): string[] {
  const isRenamed = turn.attempts.some((attempt) => attempt.model !== (turn.askedModel ?? turn.model));
  return [
    hedged && "hedge",
    isRenamed && model,
    transport && (TRANSPORTS[transport] ?? transport),
    socket && `${socket} socket`,
    deflate !== undefined && (deflate ? "deflate" : "no deflate"),
    body && (bodyBytes === undefined ? body : `${body}, ${bytes(bodyBytes)}`),
  ].filter((fact) => typeof fact === "string");
}
