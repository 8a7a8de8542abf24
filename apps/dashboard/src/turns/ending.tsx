import type { ClientReply } from "@turnpike/core";
import type { VNode } from "preact";
import type { TurnView } from "../../api.js";
import { words } from "../format.js";
import { Cause } from "./cause.js";

/** Why the turn ended as it did, and what reached the client. */
export function Ending({ turn }: { turn: TurnView }): VNode {
  const { failure, delivery } = turn;
  return (
    <div>
      <p>{failure ? <Cause failure={failure} /> : explain(turn)}</p>
      {failure && turn.firstOutputMs !== undefined && <p>Output had begun, so the turn could not be sent again.</p>}
      {delivery.reply && <p>The client got {describe(delivery.reply)}.</p>}
    </div>
  );
}

function explain({ outcome, incompleteReason, firstOutputMs, attempts }: TurnView): string {
  if (outcome === "running") return firstOutputMs === undefined ? "No output yet." : "Output is streaming.";
  if (outcome === "cancelled") return "It was cancelled before its end: the client left, or a policy stopped it.";
  if (outcome === "incomplete") return `The answer stopped early: ${words(incompleteReason ?? "no reason was given")}.`;
  return attempts.length === 0 ? "The gateway answered it without an upstream." : "It completed.";
}

function describe({ httpStatus, error }: ClientReply): string {
  if (!error) return httpStatus ? `HTTP ${httpStatus} and the answer` : "the answer on its WebSocket";
  const code = error.code ? `code ${error.code}` : "no code";
  if (httpStatus === 200) return `HTTP 200, and then an error in the stream with ${code}`;
  if (httpStatus) return `HTTP ${httpStatus} with ${code}`;
  return error.status ? `an error frame with status ${error.status} and ${code}` : `response.failed with ${code}`;
}
