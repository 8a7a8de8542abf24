// A host's own chain may leave `admit` out, or put a cache in front of it. So each way to serve one checks the key first.
import { type Client, guardResend, type Handler, partsOf, type Turn } from "@turnpike/core";
import * as endpoints from "@turnpike/endpoints";
import { checkKey, observe } from "@turnpike/policies";
import { defer, throwError } from "rxjs";
import { allObservers, defaultPipeline } from "./default-pipeline.js";
import type { PipelineParts } from "./pipeline-parts.js";

/**
 * The Responses API over WebSocket and HTTP, in front of a handler. Every turn is held to its client's `expiresAt` and
 * `models`, whatever the handler does.
 *
 * @example
 * const endpoints = createEndpoints({ handler, authenticate });
 * createServer(endpoints.handleRequest).on("upgrade", endpoints.handleUpgrade).listen(8080, "127.0.0.1");
 */
export const createEndpoints: typeof endpoints.createEndpoints = (options) =>
  endpoints.createEndpoints({ ...options, handler: unlessAdmitted(options.handler) });

/**
 * A `fetch` that runs each request through a handler of your own in this process, exactly as the HTTP endpoints would.
 * It opens no connection, and ignores the URL's host. A gateway has its own: `gateway.fetch(client)`.
 *
 * @example new OpenAI({ apiKey: "unused", fetch: createFetch({ handler, client: { id: "app" } }) })
 */
export const createFetch: typeof endpoints.createFetch = (options) =>
  endpoints.createFetch({ ...options, handler: unlessAdmitted(options.handler) });

/** Builds a gateway's chain. In a host's own, a key that was revoked or changed since its socket opened counts too. */
export function buildPipeline(parts: PipelineParts, own: ((parts: PipelineParts) => Handler) | undefined): Handler {
  if (!own) return defaultPipeline(parts);
  const observed = observe({ ...parts, observers: allObservers(parts), logger: parts.state.logger });
  return withKeyCheck(own(parts), parts.currentClient, (failure) => observed(() => throwError(() => failure)));
}

/** A chain that begins with `admit` makes the same check, and its `observe` then sees the refusal. */
function unlessAdmitted(handler: Handler): Handler {
  const first = partsOf(handler).find((part) => part !== "observe" && part !== "guardResend");
  return first === "admit" ? handler : withKeyCheck(handler);
}

function withKeyCheck(
  handler: Handler,
  currentClient = (client: Client): Client | undefined => client,
  refuse = (failure: unknown): Handler =>
    () =>
      throwError(() => failure),
): Handler {
  const guarded = guardResend(handler);
  return (turn: Turn) =>
    defer(() => {
      const client = currentClient(turn.client);
      try {
        checkKey(client, turn);
      } catch (failure) {
        return refuse(failure)(turn);
      }
      return guarded({ ...turn, client });
    });
}
