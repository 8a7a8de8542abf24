import type { VNode } from "preact";
import type { Health } from "../api.js";
import { moment } from "./format.js";
import type { Polled } from "./use-poll.js";

/** Says whether the gateway can serve turns now, and if not, why. */
export function HealthLine({ health: { data, error, readAt } }: { health: Polled<Health> }): VNode {
  const line = (tone: string, verdict: string, detail = ""): VNode => (
    <p class={`health ${tone}`} role="status">
      <strong>{verdict}</strong> {detail}
    </p>
  );
  if (error)
    return line("bad", "No contact.", error.message + (readAt ? ` It last answered at ${moment(readAt)}.` : ""));
  if (!data) return line("plain", "Asking the gateway…");
  if (!data.canServe) return line("bad", "Cannot serve turns.", data.summary);
  return line(data.state === "ok" ? "good" : "warn", "Serving turns.", data.summary);
}
