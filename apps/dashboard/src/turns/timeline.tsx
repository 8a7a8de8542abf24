import "./timeline.css";
import type { AttemptSummary, FailureSummary } from "@turnpike/core";
import type { VNode } from "preact";
import type { TurnView } from "../../api.js";
import { bytes, duration, money, whole } from "../format.js";
import { REASONS } from "../reasons.js";

/** A gap between attempts that is shorter than this is the gateway's own work, not a wait. */
const LEAST_WAIT_MS = 20;
const TRANSPORTS: Record<string, string> = { websocket: "WebSocket", sse: "SSE", http: "HTTP" };

/** A turn's attempts and the waits between them, on one time scale. */
export function Timeline({ turn }: { turn: TurnView }): VNode {
  const endedAt = turn.startedAt + turn.durationMs;
  const steps: VNode[] = [];
  let reachedAt = turn.startedAt;
  const waitUntil = (at: number): void => {
    if (at - reachedAt >= LEAST_WAIT_MS) steps.push(<Wait turn={turn} from={reachedAt} to={at} />);
  };
  for (const attempt of turn.attempts) {
    waitUntil(attempt.startedAt);
    reachedAt = attempt.endedAt ?? endedAt;
    steps.push(<Attempt turn={turn} attempt={attempt} to={reachedAt} />);
  }
  if (turn.attempts.at(-1)?.outputAt === undefined) waitUntil(endedAt);

  return (
    <div class="timeline">
      <ol aria-label="Attempts">{steps}</ol>
      {turn.attempts.length === 0 && turn.outcome !== "running" && <p class="muted">No upstream was asked.</p>}
      {turn.failure && (
        <p>
          The client was told: <Cause failure={turn.failure} />
        </p>
      )}
      <footer class="muted small">
        <p>
          <code>{turn.id}</code> · {describe(turn).join(" · ")}
        </p>
        <p aria-hidden="true">
          <span class="key bad">failed</span> <span class="key info">before output</span>{" "}
          <span class="key good">output</span>
        </p>
      </footer>
    </div>
  );
}

interface Step {
  readonly turn: TurnView;
  readonly from: number;
  readonly to: number;
}

function Attempt({ turn, attempt, to }: Omit<Step, "from"> & { attempt: AttemptSummary }): VNode {
  const { startedAt, outputAt, failure, upstreamRequestId } = attempt;
  return (
    <li>
      <div>
        <strong class="name">{attempt.accountId ?? "No account"}</strong>
        {facts(attempt).map((fact) => (
          <span key={fact} class="fact">
            {fact}
          </span>
        ))}
      </div>
      <div class="track" aria-hidden="true">
        <Bar turn={turn} from={startedAt} to={to} tone={failure ? "bad" : "info"} />
        {outputAt !== undefined && <Bar turn={turn} from={outputAt} to={to} tone="good" />}
      </div>
      <span class="number">{duration(to - startedAt)}</span>
      <p class="story small">
        {outputAt !== undefined && `Output began ${duration(outputAt - turn.startedAt)} into the turn. `}
        {failure ? <Cause failure={failure} /> : outputAt === undefined && "No output. "}
        {upstreamRequestId && <span class="muted"> Upstream request {upstreamRequestId}</span>}
      </p>
    </li>
  );
}

function Wait({ turn, from, to }: Step): VNode {
  return (
    <li>
      <span class="muted">{turn.waitedMs > 0 ? "Waiting for an account" : "Waiting in the gateway"}</span>
      <div class="track" aria-hidden="true">
        <Bar turn={turn} from={from} to={to} tone="plain" />
      </div>
      <span class="number">{duration(to - from)}</span>
    </li>
  );
}

function Bar({ turn, from, to, tone }: Step & { tone: string }): VNode {
  const share = (ms: number): string => `${(100 * ms) / Math.max(turn.durationMs, 1)}%`;
  return <span class={`bar ${tone}`} style={{ left: share(from - turn.startedAt), width: share(to - from) }} />;
}

function Cause({ failure: { reason, blame, phase, status, code, type, message } }: { failure: FailureSummary }): VNode {
  const details = [status, type, code, `${blame}'s fault`, `${phase} phase`].filter(Boolean).join(", ");
  return (
    <>
      <strong class="failure">{REASONS[reason]}</strong> <span class="muted">({details})</span> {message}
    </>
  );
}

function facts({ transport, socket, deflate, body, bodyBytes }: AttemptSummary): string[] {
  return [
    transport && (TRANSPORTS[transport] ?? transport),
    socket && `${socket} socket`,
    deflate !== undefined && (deflate ? "deflate" : "no deflate"),
    body && (bodyBytes === undefined ? body : `${body}, ${bytes(bodyBytes)}`),
  ].filter((fact) => typeof fact === "string");
}

function describe({ via, connectionId, team, tokens, estimated, cost }: TurnView): string[] {
  const parts = [`client on ${TRANSPORTS[via]}`];
  if (connectionId) parts.push(`connection ${connectionId}`);
  if (team) parts.push(`team ${team}`);
  if (!tokens?.total) return parts;
  return [
    ...parts,
    `${estimated ? "about " : ""}${whole(tokens.input)} tokens in (${whole(tokens.cached)} cached)`,
    `${whole(tokens.output)} out (${whole(tokens.reasoning)} reasoning)`,
    cost === undefined ? "unpriced" : `cost ${money(cost)}`,
  ];
}
