import * as Schema from "effect/Schema";
import { AccountSchema } from "./account-schema.js";
import { ClientSchema, TeamSchema } from "./client-schema.js";
import { HistorySchema } from "./history-schema.js";
import { PriceSchema } from "./price-schema.js";
import {
  Count,
  Flag,
  HttpUrl,
  Listen,
  Origin,
  oneOf,
  optional,
  Percent,
  Period,
  Positive,
  ProxyUrl,
  RedisUrl,
  required,
  Secret,
  Size,
  Text,
  Timeout,
} from "./values.js";

const TimeoutsSchema = Schema.Struct({
  connect: optional(Timeout, "To connect to an upstream, the upgrade included. Default: 15s."),
  firstEvent: optional(Timeout, "From the end of the upload to the first event. Default: 60s."),
  idle: optional(Timeout, "Between events, and how long a client may stall. Default: 10m."),
  turn: optional(Timeout, "For a whole turn, every attempt included. Default: 60m."),
  keepalive: optional(Timeout, "Of silence before a client gets a keepalive event. Default: 15s."),
  ping: optional(Timeout, "Between pings on a socket, and for the pong. Default: 10s."),
  queue: optional(Timeout, "That a turn may wait for an account that is full or briefly rate-limited. Default: 30s."),
  drain: optional(Timeout, "That running turns get to finish when the gateway stops. Default: 60s."),
});

const LimitsSchema = Schema.Struct({
  memory: optional(Size, "What the process may use. A small one lowers unset limits. Default: the container's limit."),
  maxMessage: optional(Size, "One request or event, after decompression. Default: 256MiB."),
  maxJsonDepth: optional(Positive, "Levels of nesting in a request. Default: 256."),
  maxQueuedTurns: optional(Positive, "Turns that wait on one client socket. Default: 64."),
  maxConnections: optional(Positive, "Open client sockets and running HTTP calls. Default: 10000."),
  maxInFlight: optional(Size, "All requests that are being read, waiting or running. Default: 1GiB."),
  maxHistory: optional(Size, "Conversation history in memory. Default: 256MiB."),
  maxSockets: optional(Count, "Cached upstream sockets. Default: 10000."),
  maxSends: optional(Positive, "Tries at one turn. Default: 8."),
});

const ModelRuleSchema = Schema.Struct({
  match: required(Text, "It is the name that a client asks for. * stands for any text."),
  use: optional(Text, "The model to send in its place."),
  effort: optional(Text, "The reasoning effort to send, such as low, in place of the client's."),
  fallback: optional(Schema.Array(Text), "The models to try, in order, when no account can serve the first."),
});

const PluginSchema = Schema.Struct({
  module: required(Text, "It is a file such as ./redact.js, or a package's name."),
  options: optional(Schema.Unknown, "Checked by the plug-in's own schema."),
});

export const ConfigSchema = Schema.Struct({
  $schema: optional(Text, "For editors: where turnpike.schema.json is."),
  listen: optional(Listen, "The address to serve on. Default: 127.0.0.1:8080."),
  stateDir: optional(Text, "The folder for usage, budgets and generated keys. Default: the user's state folder."),
  accounts: required(
    Schema.Array(AccountSchema),
    "It lists the upstream accounts, each with id, kind and a credential.",
  ),
  clients: optional(Schema.Array(ClientSchema), "Who may call. With none, one key is made at the first start."),
  teams: optional(Schema.Array(TeamSchema), "Groups of clients that share budgets."),
  prices: optional(
    Schema.Record(Schema.String, PriceSchema),
    "By model, or by a pattern with *. A model without a price is flagged, not free.",
  ),
  listPrices: optional(
    Flag,
    "Whether bundled list prices in US dollars fill the gaps in prices and count toward budgets. Default: they serve reports alone, where there are no prices.",
  ),
  models: optional(Schema.Array(ModelRuleSchema), "Aliases and fallbacks. The first entry that matches applies."),
  origins: optional(Schema.Array(Origin), "The browser origins that may call. Default: none."),
  proxy: optional(ProxyUrl, "A CONNECT proxy for every account, or none. Default: by HTTPS_PROXY and NO_PROXY."),
  caFile: optional(Text, "PEM certificates that every account trusts besides the usual ones."),
  admin: optional(
    Schema.Struct({
      key: optional(Secret, "Opens the dashboard and its API. Default: one is made at the first start."),
      listen: optional(Listen, "Moves /admin and /metrics to this address."),
    }),
    "The dashboard, its API and /metrics.",
  ),
  pool: optional(
    Schema.Struct({
      restAtPercent: optional(Percent, "An account that has used this much of a quota goes last. Default: 95."),
      pollEvery: optional(Timeout, "How often a Codex login is asked for its quota. Default: 5m."),
      sseLatch: optional(Period, "How long a route whose upgrade is blocked stays on SSE, or forever. Default: 10m."),
    }),
    "How accounts and routes are treated.",
  ),
  timeouts: optional(TimeoutsSchema, "Durations with their units, such as 500ms, 15s or 10m."),
  limits: optional(LimitsSchema, "Bounds on size and number."),
  history: optional(HistorySchema, "Conversations that outlive the process."),
  usage: optional(
    Schema.Struct({ retention: optional(Period, "How long each turn's row is kept, or forever. Default: 90d.") }),
    "The record of turns. Daily totals are kept for good.",
  ),
  shedOverload: optional(
    Flag,
    "Whether new turns get 503 when the process cannot keep up. Default: true in turnpike serve, false in a library's host.",
  ),
  batchEvents: optional(
    Flag,
    "Whether events may wait up to 2 ms while many streams are busy, which saves CPU time. Default: true in turnpike serve, false in a library's host.",
  ),
  log: optional(
    Schema.Struct({ level: optional(oneOf("info", "warn", "error", "silent"), "Default: info, with a line a turn.") }),
    "JSON lines on stdout.",
  ),
  tracing: optional(
    Schema.Union([
      Flag,
      Schema.Struct({
        endpoint: required(HttpUrl, "It is the collector's OTLP/HTTP address, such as http://127.0.0.1:4318."),
        serviceName: optional(Text, "Default: turnpike."),
      }),
    ]).annotate({ expected: "true, false, or a mapping with an endpoint" }),
    "OpenTelemetry spans: to this collector, or with true to the provider that the process has. Default: off.",
  ),
  plugins: optional(Schema.Array(PluginSchema), "Modules that add policies, a strategy or transports, in this order."),
  redis: optional(RedisUrl, "Redis or Valkey, through which several replicas share their state."),
});

/** The config as it is written. */
export type ConfigInput = typeof ConfigSchema.Encoded;

/** The config once it is read: durations in milliseconds, sizes in bytes, and paths absolute. */
export type Config = typeof ConfigSchema.Type;

export type AccountOptions = ConfigInput["accounts"][number];
