import { createContext } from "preact";

export interface CallOptions {
  readonly method?: "GET" | "POST" | "PATCH" | "DELETE";
  readonly body?: object;
  readonly timeoutMs?: number | undefined;
  readonly as?: "json" | "blob";
}

/** Calls a path below `api/`. It rejects with an `AdminError`. */
export type AdminClient = <Reply>(path: string, options?: CallOptions) => Promise<Reply>;

/** Its message is fit to show. It has no status if the gateway did not answer. */
export class AdminError extends Error {
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }

  /** Whether the gateway itself said no, so that asking again will not help. */
  get isRefusal(): boolean {
    return this.status !== undefined && this.status < 500;
  }
}

export function adminClient(key: string, onRefused: () => void): AdminClient {
  const noAnswer = (): never => {
    throw new AdminError("The gateway does not answer. Check that it is running.");
  };
  return async (path, { method = "GET", body, timeoutMs = 15_000, as = "json" } = {}) => {
    const response = await fetch(`api/${path}`, {
      method,
      headers: { authorization: `Bearer ${key}`, ...(body && { "content-type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs),
    }).catch(noAnswer);
    if (response.status === 401) onRefused();
    if (response.ok) return response[as]().catch(noAnswer);
    // A reverse proxy's error page is not JSON.
    const reply = await response.json().catch(() => undefined);
    const message = reply?.error?.message ?? `The gateway answered with status ${response.status}.`;
    throw new AdminError(message, response.status);
  };
}

export const AdminContext = createContext<AdminClient>(() => Promise.reject(new AdminError("Sign in first.")));
