import {
  asFailure,
  type Client,
  type HeaderMap,
  type RefusalSummary,
  type RenderedFailure,
  summarizeFailure,
} from "@turnpike/core";
import { expiredClients } from "./authenticate.js";
import type { Connections } from "./limits/connections.js";

/** What is known of a request or a frame that never reached the handler. */
export interface Refused extends Pick<RefusalSummary, "id" | "via"> {
  readonly client?: Client | undefined;
  /** How the caller is told: by an HTTP reply, by an error frame, or only by the close of its socket. */
  readonly toldBy: "status" | "frame" | "close";
}

/** Renders a refusal, and tells the observers of it. An observer that throws changes nothing for the client. */
export function reportRefusal(
  connections: Connections,
  error: unknown,
  refused: Refused,
  clientHeaders?: HeaderMap,
): RenderedFailure {
  const { id, via, client = expiredClients.get(asFailure(error)), toldBy } = refused;
  const { settings, logger } = connections.options;
  const rendered = connections.report(error, id, clientHeaders);
  const { status } = rendered;
  const code = rendered.body.error.code ?? undefined;
  const replies = {
    status: { httpStatus: status, error: { code } },
    frame: { httpStatus: undefined, error: { status, code } },
    close: undefined,
  };
  const failure = summarizeFailure(asFailure(error));
  const refusal: RefusalSummary = { id, at: Date.now(), via, clientId: client?.id, failure, reply: replies[toldBy] };
  for (const observer of settings().observers ?? []) {
    try {
      observer.refused?.(refusal);
    } catch (thrown) {
      logger.error({ cause: asFailure(thrown).message }, "A turn observer failed");
    }
  }
  return rendered;
}
