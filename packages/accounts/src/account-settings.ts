/** One account as an operator describes it. It needs one of `apiKey`, `apiKeyFile` and `authFile`. */
export interface AccountSettings {
  readonly id: string;
  readonly kind: "openai" | "azure" | "codex";
  /** Default: OpenAI's API, or for `codex` the ChatGPT backend. `azure` has no default. */
  readonly baseUrl?: string | undefined;
  /** A function is called for the first turn, and again after a 401. */
  readonly apiKey?: string | (() => string | Promise<string>) | undefined;
  /** A file that holds the key alone. It is read again after a 401. */
  readonly apiKeyFile?: string | undefined;
  /** Codex's `auth.json`. One that holds an API key gives the account the defaults of the `openai` kind. */
  readonly authFile?: string | undefined;
  /** Where a login is refreshed. Default: OpenAI's token endpoint. */
  readonly tokenUrl?: string | undefined;
  /** Lower goes first. Default: 0. */
  readonly priority?: number | undefined;
  /** `auto` (the default), `websocket`, `sse`, or the name of a plug-in's transport. */
  readonly transport?: string | undefined;
  /** Default: no limit. */
  readonly maxConcurrent?: number | undefined;
  readonly disabled?: boolean | undefined;
  /** The only models it serves, by the names that clients use. Default: any. */
  readonly models?: readonly string[] | undefined;
  /** From the client's name for a model to the upstream's. A name that is not listed goes up as it is. */
  readonly modelNames?: Readonly<Record<string, string>> | undefined;
  /** Azure's word for `modelNames`. */
  readonly deployments?: Readonly<Record<string, string>> | undefined;
  /** Whether HTTP bodies over 16 KiB go up as zstd. Default: only for `codex`. */
  readonly zstd?: boolean | undefined;
  /** Top-level request fields to remove. For `codex` it replaces the list of fields that the backend refuses. */
  readonly dropFields?: readonly string[] | undefined;
  /** Sent as `openai-organization`. */
  readonly organization?: string | undefined;
  /** Sent as `openai-project`. */
  readonly project?: string | undefined;
  /** Sent with every upstream call but a token refresh. They replace a client's headers, but not the credentials. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** An http or https CONNECT proxy, or `none`. Default: by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. */
  readonly proxy?: string | undefined;
  /** PEM certificates to trust besides the usual ones. */
  readonly caFile?: string | undefined;
}
