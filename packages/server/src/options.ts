import type { IncomingHttpHeaders } from "node:http";
import type { Client, Handler, Limits, Logger, Timeouts } from "@turnpike/core";

export interface EndpointSettings {
  readonly timeouts: Timeouts;
  readonly limits: Limits;
  /** The browser origins that may call, such as `https://app.example.com`. Any other is refused. */
  readonly origins: readonly string[];
}

export interface EndpointOptions {
  /** Read for each turn, so a getter can swap it on a reload. */
  readonly handler: Handler;
  /** Runs once for each HTTP request or upgrade, before any body is read. Throw a `TurnFailure` to refuse. */
  readonly authenticate: (request: { headers: IncomingHttpHeaders }) => Client | Promise<Client>;
  /** Called often, so return an object that already exists. */
  readonly settings: () => EndpointSettings;
  readonly logger: Logger;
}
