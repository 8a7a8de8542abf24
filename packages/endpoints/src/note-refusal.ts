import { asFailure, type Client, type RefusalSummary, summarizeFailure } from "@turnpike/core";
import type { Connections } from "./limits/connections.js";

/** What is known of a request or a frame that never reached the handler. */
export interface Refused extends Pick<RefusalSummary, "id" | "via"> {
  readonly client?: Client | undefined;
}

/** Tells the observers of a refusal. An observer that throws changes nothing for the client. */
export function noteRefusal({ options }: Connections, error: unknown, { id, via, client }: Refused): void {
  const failure = summarizeFailure(asFailure(error));
  const refusal: RefusalSummary = { id, at: Date.now(), via, clientId: client?.id, failure };
  for (const observer of options.settings().observers ?? []) {
    try {
      observer.refused?.(refusal);
    } catch (thrown) {
      options.logger.error({ cause: asFailure(thrown).message }, "A turn observer failed");
    }
  }
}
