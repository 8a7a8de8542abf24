import type { IncomingHttpHeaders } from "node:http";
import {
  type Client,
  DEFAULT_LIMITS,
  DEFAULT_TIMEOUTS,
  type Dialect,
  type Handler,
  type Limits,
  type Logger,
  type Timeouts,
  type TurnObserver,
} from "@turnpike/core";
import { type Authenticate, identify } from "./authenticate.js";

export interface EndpointSettings {
  readonly timeouts: Timeouts;
  readonly limits: Limits;
  /** The browser origins that may call, such as `https://app.example.com`. Any other is refused. */
  readonly origins: readonly string[];
  /** Whether new turns get 503 when the process cannot keep up. Default: they do not. */
  readonly shedOverload?: boolean | undefined;
  /** Whether the thread may sleep for up to 2 ms at a time while many streams are busy. Default: it does not. */
  readonly batchEvents?: boolean | undefined;
  /** They hear of each refusal that the handler does not see. */
  readonly observers?: readonly Pick<TurnObserver, "refused">[] | undefined;
}

interface PartialSettings extends Partial<Omit<EndpointSettings, "timeouts" | "limits">> {
  readonly timeouts?: Partial<Timeouts>;
  readonly limits?: Partial<Limits>;
}

export interface EndpointOptions {
  readonly handler: Handler;
  readonly authenticate: Authenticate;
  /** What differs from the defaults. For settings that change, a function: it is called often, so let it build nothing. */
  readonly settings?: PartialSettings | (() => EndpointSettings);
  /** APIs to serve over HTTP besides Responses. The first that claims a request gets it. Default: none. */
  readonly dialects?: readonly Dialect[];
  /** Hears of the gateway's own faults, such as a policy that throws. Default: the console. */
  readonly logger?: Logger;
}

export interface FullOptions extends Required<EndpointOptions> {
  readonly authenticate: (request: { headers: IncomingHttpHeaders }) => Promise<Client>;
  readonly settings: () => EndpointSettings;
}

export function withDefaults(options: EndpointOptions): FullOptions {
  const { handler, settings = {}, dialects = [], logger = console } = options;
  const authenticate: FullOptions["authenticate"] = ({ headers }) => identify(options.authenticate, headers);
  const given = { handler, authenticate };
  if (typeof settings === "function") return { ...given, settings, dialects, logger };
  const fixed = {
    ...settings,
    timeouts: { ...DEFAULT_TIMEOUTS, ...settings.timeouts },
    limits: { ...DEFAULT_LIMITS, ...settings.limits },
    origins: settings.origins ?? [],
  };
  return { ...given, settings: () => fixed, dialects, logger };
}
