import {
  type Account,
  asFailure,
  type Call,
  createTurn,
  HEADERS,
  type Reason,
  type RoutedTurn,
  TurnFailure,
  TurnRequest,
} from "@turnpike/core";
import { sseTransport, webSocketTransport } from "@turnpike/server";
import { SocketCache } from "@turnpike/transport-ws";
import { first, firstValueFrom, lastValueFrom, timeout } from "rxjs";
import type { Finding, ProbeContext } from "./finding.js";

const ABOUT_THE_LIST_ALONE: ReadonlySet<Reason> = new Set([
  "no_endpoint",
  "missing_scope",
  "forbidden",
  "unsupported_feature",
  "route_refused",
]);

/** Tries an account as a turn would reach it, but sends no request that generates anything. */
export async function probeAccount(account: Account, context: ProbeContext): Promise<Finding[]> {
  const skipped = (step: string, detail: string): Finding => ({ step, result: "skipped", detail });
  if (account.disabled) return [skipped("credentials", "The account is disabled.")];
  if (!["auto", "websocket", "sse"].includes(account.transport)) {
    return [skipped("credentials", "The account uses a plug-in's transport.")];
  }
  const refusal = await askOverHttp(account, context).then(() => undefined, asFailure);
  // Some compatible services have no list of models. There the upgrade has to show that the URL and the key are right.
  const isUnproven = refusal !== undefined && ABOUT_THE_LIST_ALONE.has(refusal.reason);
  if (refusal && !isUnproven) return [failed("credentials", refusal, account)];
  const socket =
    account.transport === "sse" && !refusal
      ? [skipped("upgrade", "Its transport is sse.")]
      : await probeSocket(account, context);
  if (refusal && socket[0]?.result !== "ok") return [failed("credentials", refusal, account)];
  return [{ step: "credentials", result: "ok", detail: "Accepted." }, ...socket];
}

async function askOverHttp(account: Account, { network, timeouts, limits }: ProbeContext): Promise<unknown> {
  const patienceMs = 2 * timeouts.connectMs;
  if (account.pollQuota) return account.pollQuota(AbortSignal.timeout(patienceMs));
  const giveUp = (): never => {
    throw new TurnFailure({
      blame: "upstream",
      phase: "response",
      reason: "timeout",
      message: `No answer came in ${patienceMs} ms.`,
    });
  };
  const events = sseTransport({ network, limits })({ ...probeTurn(account), call: listModelsCall(account) });
  return lastValueFrom(events.pipe(timeout({ each: patienceMs, with: giveUp })));
}

export function listModelsCall({ modelsPath = "/models" }: Account): Call {
  return { kind: "models", method: "GET", path: modelsPath, streams: false };
}

async function probeSocket(account: Account, context: ProbeContext): Promise<Finding[]> {
  const offered = await upgrade(account, true, context);
  const plain = offered instanceof TurnFailure ? await upgrade(account, false, context) : offered;
  if (!("deflate" in plain)) {
    if (plain.blame === "account") return [failed("upgrade", plain, account)];
    const detail = `${plain.message} Turns will fall back to SSE. Allow WebSockets on the way, or set transport: sse.`;
    return [{ step: "upgrade", result: "warning", detail }];
  }
  return [
    { step: "upgrade", result: "ok", detail: "A WebSocket opens." },
    plain.deflate
      ? { step: "deflate", result: "ok", detail: "Agreed." }
      : { step: "deflate", result: "warning", detail: "Not agreed, so sockets work without compression." },
  ];
}

async function upgrade(
  account: Account,
  offersDeflate: boolean,
  context: ProbeContext,
): Promise<{ deflate: boolean } | TurnFailure> {
  const sockets = new SocketCache();
  const turn = { ...probeTurn(account), offersDeflate };
  const attempt = turn.record.beginAttempt(account.id);
  const transport = webSocketTransport({ ...context, sockets });
  try {
    // Leaving at the handshake's headers cancels the turn before its request is sent.
    await firstValueFrom(transport(turn).pipe(first((event) => event.type === HEADERS)));
    return { deflate: attempt.deflate === true };
  } catch (error) {
    return asFailure(error);
  } finally {
    sockets.close();
  }
}

function probeTurn(account: Account): RoutedTurn {
  return { ...createTurn({ request: TurnRequest.of({}), client: { id: "turnpike check" } }), account };
}

function failed(step: string, failure: TurnFailure, account: Account): Finding {
  return { step, result: "failed", detail: `${failure.message} ${fixFor(failure, account)}` };
}

function fixFor({ reason, blame, status }: TurnFailure, { id, kind, route }: Account): string {
  if (reason === "unauthorized") return kind === "codex" ? `Run "turnpike login ${id}".` : "Replace the account's key.";
  if (reason === "spent" || reason === "rate_limited") return "Wait for its limit to reset.";
  if (status === 404) return `Check baseUrl: it is ${route.baseUrl}, and most end in /v1.`;
  if (blame === "account") return "Check the account's billing and permissions with its provider.";
  return `Check that this machine reaches ${route.key}, and the settings baseUrl, proxy and caFile.`;
}
