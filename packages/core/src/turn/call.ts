/** Which endpoint a turn is for. All but a streaming, foreground `create` go upstream over HTTP. */
export interface Call {
  readonly kind: "create" | "compact" | "input_tokens" | "models" | "retrieve" | "cancel" | "delete" | "input_items";
  readonly method: "GET" | "POST" | "DELETE";
  /** Below the account's base URL, with its query: `/responses/resp_1/input_items?limit=5`. */
  readonly path: string;
  /** Whether the upstream answers with events. If not, its JSON is the turn's one `REPLY` event. */
  readonly streams: boolean;
  /** The stored response that the call is about. */
  readonly responseId?: string;
  /** The one model that a `models` call asks about. The upstream is still asked for its list. */
  readonly modelId?: string;
}

/** The upstream leg streams whatever the client asked, so that one pipeline serves both. */
export const CREATE: Call = { kind: "create", method: "POST", path: "/responses", streams: true };

/** A create with `background: true` and no `stream`, which is answered at once with a queued response. */
export const CREATE_IN_BACKGROUND: Call = { ...CREATE, streams: false };

/** Whether the call runs a model, and so uses quota and budget. */
export function generates({ kind }: Call): boolean {
  return kind === "create" || kind === "compact";
}

/** Whether the call has a body, with a model and its input. A count of tokens has one, though it generates nothing. */
export function hasInput(call: Call): boolean {
  return generates(call) || call.kind === "input_tokens";
}
