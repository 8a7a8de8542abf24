import type { IncomingMessage, ServerResponse } from "node:http";
import type { RunningGateway } from "./running-gateway.js";

const PROBE = /^\/(healthz|readyz)\/?(\?|$)/;
const METRICS = /^\/metrics\/?(\?|$)/;
const ADMIN = /^\/admin([/?]|$)/;

/** Returns whether the request was a probe. */
export function answerProbes(
  gateway: RunningGateway,
  { url = "" }: IncomingMessage,
  response: ServerResponse,
): boolean {
  const probe = PROBE.exec(url)?.[1];
  const state = probe === "readyz" ? gateway.readiness().state : "ready";
  if (state !== "ready") answerText(response, 503, state);
  else if (probe) answerText(response, 200, "ok");
  return probe !== undefined;
}

/** Returns whether the request was for the metrics or the dashboard. */
export function answerOperations(
  { metrics, admin }: RunningGateway,
  request: IncomingMessage,
  response: ServerResponse,
): boolean {
  const { url = "" } = request;
  const route = METRICS.test(url) ? metrics : ADMIN.test(url) ? admin : undefined;
  route?.handle(request, response).catch(() => response.destroy());
  return route !== undefined;
}

export function answerText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain", "cache-control": "no-store" }).end(`${text}\n`);
}
