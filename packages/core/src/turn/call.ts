export type CallKind =
  | "create"
  | "compact"
  | "input_tokens"
  | "models"
  | "retrieve"
  | "cancel"
  | "delete"
  | "input_items"
  | "search"
  | "images"
  | "embeddings"
  | "usage";

/** Which endpoint a turn is for. All but a streaming, foreground `create` go upstream over HTTP. */
export interface Call {
  readonly kind: CallKind;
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

export interface CallRoute {
  readonly method: Call["method"];
  /** Its group is the id of a response, or of a model. */
  readonly path: RegExp;
  /** The query parameters that go upstream. Others are dropped: some upstreams read a key or a version from the query. */
  readonly query?: RegExp;
  /** Every body names a model. That of a `conversation` is a Responses request, to which history and repairs apply. */
  readonly body?: "conversation" | "other";
  /** Whether it runs a model, and so uses quota and budget. */
  readonly generates?: true;
}

/**
 * Every call that the gateway takes. A URL gets the first row that fits it.
 * A response's id is only letters, digits, `_` and `-`, so it cannot lead elsewhere upstream. A model's never goes there.
 */
export const ROUTES: Readonly<Record<CallKind, CallRoute>> = {
  create: { method: "POST", path: /^\/responses$/, query: /^beta$/, body: "conversation", generates: true },
  compact: { method: "POST", path: /^\/responses\/compact$/, query: /^beta$/, body: "conversation", generates: true },
  input_tokens: { method: "POST", path: /^\/responses\/input_tokens$/, query: /^beta$/, body: "conversation" },
  search: { method: "POST", path: /^\/alpha\/search$/, body: "other", generates: true },
  images: { method: "POST", path: /^\/images\/generations$/, body: "other", generates: true },
  embeddings: { method: "POST", path: /^\/embeddings$/, body: "other", generates: true },
  models: { method: "GET", path: /^\/models(?:\/(.{1,768}))?$/, query: /^client_version$/ },
  usage: { method: "GET", path: /^\/usage$/ },
  retrieve: {
    method: "GET",
    path: /^\/responses\/([\w-]{1,256})$/,
    query: /^(beta|include(\[\d*\])?|include_obfuscation|starting_after)$/,
  },
  delete: { method: "DELETE", path: /^\/responses\/([\w-]{1,256})$/, query: /^beta$/ },
  cancel: { method: "POST", path: /^\/responses\/([\w-]{1,256})\/cancel$/, query: /^beta$/ },
  input_items: {
    method: "GET",
    path: /^\/responses\/([\w-]{1,256})\/input_items$/,
    query: /^(beta|include(\[\d*\])?|after|before|limit|order)$/,
  },
};

/** The upstream leg streams whatever the client asked, so that one pipeline serves both. */
export const CREATE: Call = { kind: "create", method: "POST", path: "/responses", streams: true };

/** Whether the call runs a model, and so uses quota and budget. */
export function generates({ kind }: Call): boolean {
  return ROUTES[kind].generates === true;
}

/** Whether the call has a body, with a model and its input. A count of tokens has one, though it generates nothing. */
export function hasInput({ kind }: Call): boolean {
  return ROUTES[kind].body !== undefined;
}

/** Whether the call's body is a Responses request. That of a search, an image or an embedding is not. */
export function hasConversation({ kind }: Call): boolean {
  return ROUTES[kind].body === "conversation";
}
