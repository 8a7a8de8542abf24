import type { Json } from "../json.js";
import type { HeaderMap } from "./errors.js";
import type { FlavorName } from "./flavors.js";
import type { RequestRecord } from "./records.js";

/** What the model says, and how it is sent. Items come in this order: reasoning, message, tool calls, `items`. */
export interface Answer {
  /** A message, streamed a word a delta. */
  text?: string;
  /** A message, streamed a piece a delta. */
  pieces?: Iterable<string>;
  /** A message of `count` deltas with `bytes` of text each. `omitFromDone` spares the closing events that text. */
  deltas?: { count: number; bytes: number; omitFromDone?: boolean };
  /** The summary of a reasoning item, which also gets `encrypted_content` that names its account. */
  reasoning?: string;
  /** Function calls. `arguments` defaults to `{}`; with `input` instead, it is a custom tool call. */
  toolCalls?: { name: string; arguments?: Json | string; input?: string; callId?: string }[];
  /** Output items of any other kind, sent as they are. For a compaction, the items that it keeps. */
  items?: Json[];
  /** Ends with `response.incomplete` for this reason. */
  incomplete?: string;
  /** Default: 10 input tokens a context item and 5 output tokens an output item. */
  usage?: { input: number; output: number; cached?: number; reasoning?: number };
  /** The pause after each delta. Default: none. */
  paceMs?: number;
  /** How many events share a write. Default: 1. */
  eventsPerWrite?: number;
  /** Leaves the terminal event's `output` empty. Default: only on the `codex` flavor. */
  emptyTerminalOutput?: boolean;
  /** False sends plain events on a socket that agreed to deflate. Default: true. */
  deflate?: boolean;
}

/** How an account behaves. `account.set` changes these at any time, for open sockets too unless noted. */
export interface AccountSettings {
  /** Plays the model: `request.context` is all it would see. A string is a text answer. Default: "Hello from <id>." */
  respond: (request: RequestRecord) => Answer | string | Promise<Answer | string>;
  /**
   * Which upstream it plays. Each has its own endpoints and words its errors in its own way.
   * - `openai` (default): OpenAI's API.
   * - `azure` also takes the key as `api-key`, and refuses any item id that another account made.
   * - `codex`, the ChatGPT backend, needs `chatgpt-account-id`, `store: false`, a list as `input` and streaming. It
   *   refuses the `system` role, sampling fields and, over HTTP, `previous_response_id`.
   * - `local` is a stateless server without WebSockets. It ignores `previous_response_id` and unknown fields.
   */
  flavor: FlavorName;
  /** A path prefix that gives the account a base URL of its own. Default: none, so accounts share one. */
  route?: string;
  /** The only models served, or on `azure` the deployment names. Default: any, and `/models` lists `mock-model`. */
  models?: string[];
  /** Request fields to accept beyond the real ones. */
  allowParameters: string[];
  /** Request fields to refuse, though they are real. */
  refuseParameters: string[];
  /** On `codex`, refuses a create without `instructions`, as the backend has at times. Default: false. */
  requireInstructions: boolean;
  /** False refuses to stream, as OpenAI does for an organisation that is not verified. Default: true. */
  streaming: boolean;
  /** The ids of the files, vector stores, conversations and prompts that it has. Any other gets 404. */
  resources: string[];
  /** By model, how much is served in each `windowMs` (default: a minute). A token is four bytes of the request. */
  rateLimits: Record<string, { requests?: number; tokens?: number; windowMs?: number }>;
  /** Sent on every 101 and HTTP reply: quota headers, say. */
  headers: HeaderMap;
  /** What the `wham/usage` poll reports, as `usedPercent` of the primary window until `resetsAt` (Unix seconds). */
  quota: { usedPercent: number; resetsAt?: number };
  /** Agrees to permessage-deflate when a new socket offers it. Default: true. */
  deflate: boolean;
  /** Accepts zstd request bodies; else they get 415. Default: true. */
  zstd: boolean;
  /** Accepts `stream_id` on sockets. Default: false. */
  lanes: boolean;
  /** Accepts `generate: false` on sockets. Default: true. */
  prewarm: boolean;
  /** Accepts `response.interrupt`; else it gets an error frame. Default: true. */
  interrupt: boolean;
  /**
   * `cut` (default) ends a steered response early unless it calls a tool, `finish` lets it complete, `fail` answers
   * `response.steer.failed`, and `unsupported` answers with an error frame.
   */
  steer: "cut" | "finish" | "fail" | "unsupported";
  /** Whether `encrypted_content` that this account did not make is accepted. Default: false. */
  acceptForeignEncryptedContent: boolean;
  /** More requests than this at once get 429 with `retry-after: 1`. */
  maxConcurrent: number;
  /** A larger message, after inflation, closes the socket with 1009. */
  maxMessageBytes: number;
  /** A create on an older socket gets `websocket_connection_limit_reached`, and the socket closes. */
  maxSocketAgeMs: number;
  /** The oldest stored response is forgotten beyond this. Default: 10,000, or 256 with `record: false`. */
  maxStoredResponses: number;
  /** New sockets are pinged, and closed with 1011 when a pong is late. */
  pings?: { everyMs: number; pongDeadlineMs: number };
  /** Throttles the reading of sockets and request bodies. */
  readBytesPerSecond?: number;
  /** Splits each socket message into fragments, and each SSE write into chunks, of this size. */
  fragmentBytes?: number;
}

export const DEFAULT_MODEL = "mock-model";

export const DEFAULT_SETTINGS: AccountSettings = {
  respond: (request) => `Hello from ${request.account}.`,
  flavor: "openai",
  allowParameters: [],
  refuseParameters: [],
  requireInstructions: false,
  streaming: true,
  resources: [],
  rateLimits: {},
  headers: {},
  quota: { usedPercent: 0 },
  deflate: true,
  zstd: true,
  lanes: false,
  prewarm: true,
  interrupt: true,
  steer: "cut",
  acceptForeignEncryptedContent: false,
  maxConcurrent: Infinity,
  maxMessageBytes: Infinity,
  maxSocketAgeMs: Infinity,
  maxStoredResponses: 10_000,
};
