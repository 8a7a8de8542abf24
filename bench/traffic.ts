/** What the mock answers to every request. */
export interface AnswerShape {
  /** How many text deltas, each an event of about 200 bytes. */
  readonly deltas: number;
  readonly paceMs?: number;
  /** Each delta carries the time at which it was sent, so that clients can measure its delay. */
  readonly isStamped?: boolean;
  /** Default: 1. */
  readonly eventsPerWrite?: number;
  /** Adds a generated image of this size, which three events carry. */
  readonly imageBytes?: number;
  /** Adds a function call. */
  readonly callsTool?: boolean;
}

/**
 * How a client's turns relate:
 * - `repeat`: the whole transcript with a new last message, which extends no earlier turn;
 * - `strangers`: the same, each turn in a new session;
 * - `chain`: `previous_response_id` of the last answer, and one new message;
 * - `fork`: `previous_response_id` of the first answer, and one new message;
 * - `toolLoop`: the whole transcript, grown by each answer and a tool's output.
 */
export type Style = "repeat" | "strangers" | "chain" | "fork" | "toolLoop";

/** What the clients send. Each starts its next turn when the last has ended. */
export interface Traffic {
  /** `json` is an HTTP call without `stream`. */
  readonly via: "websocket" | "sse" | "json";
  /** Over `sse`, in the styles `repeat` and `toolLoop`. Default: Responses. */
  readonly dialect?: "chat" | "messages";
  /** The gateway sends a Messages system prompt as `instructions`, which the mock does not count as an item. */
  readonly systemAsInstructions?: boolean;
  readonly clients: number;
  readonly requestBytes: number;
  readonly answer: AnswerShape;
  /** Default: `repeat`. */
  readonly style?: Style;
  /** What each step of a tool loop adds. */
  readonly growthBytes?: number;
  /** The request is base64 images, not a transcript. */
  readonly images?: boolean;
  /** Leaves `store` out, which means true. Default: `store: false`, as agents send. */
  readonly omitStore?: boolean;
  /** zstd bodies over HTTP, or permessage-deflate on the client's socket. */
  readonly compress?: boolean;
  /** The clients share one socket, a `stream_id` each. */
  readonly lanes?: boolean;
  readonly model?: string;
}

/** Where clients connect. */
export interface Endpoint {
  /** Of `/responses`, with `http` or `https`. */
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
}

export const KB = 1000;
export const MIB = 2 ** 20;
export const HEDGE_AFTER_MS = 150;
