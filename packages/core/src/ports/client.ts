/** A limit on use for one UTC day or month. */
export interface Budget {
  readonly per: "day" | "month";
  readonly tokens?: number | undefined;
  /** In the currency of the operator's prices. */
  readonly cost?: number | undefined;
}

/** Who sent a turn. History, sockets, budgets and stored responses belong to the `id`. What is not set is unlimited. */
export interface Client {
  readonly id: string;
  readonly team?: string | undefined;
  readonly models?: readonly string[] | undefined;
  /** The ids of the only accounts that may serve it. */
  readonly accounts?: readonly string[] | undefined;
  readonly requestsPerMinute?: number | undefined;
  /** Turns that may run at once in one process. More wait. */
  readonly maxConcurrent?: number | undefined;
  readonly tokensPerDay?: number | undefined;
  readonly budgets?: readonly Budget[] | undefined;
  /** Unix milliseconds. Checked on every turn, so an open socket does not outlive a login. */
  readonly expiresAt?: number | undefined;
  /** The hash of the key that was shown, by which an open socket's key is looked up again on every turn. */
  readonly keyHash?: string | undefined;
}
