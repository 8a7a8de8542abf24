import { createContext } from "preact";

/** Calls a path below `api/`. It rejects with a message that is fit to show. */
export type AdminClient = <Reply>(path: string, method?: "GET" | "POST") => Promise<Reply>;

const TIMEOUT_MS = 15_000;

export function adminClient(key: string, onRefused: () => void): AdminClient {
  return async (path, method = "GET") => {
    const headers = { authorization: `Bearer ${key}` };
    const response = await fetch(`api/${path}`, { method, headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
      () => {
        throw new Error("The gateway does not answer. Check that it is running.");
      },
    );
    if (response.status === 401) onRefused();
    if (response.ok) return response.json();
    // A reverse proxy's error page is not JSON.
    const body = await response.json().catch(() => undefined);
    throw new Error(body?.error?.message ?? `The gateway answered with status ${response.status}.`);
  };
}

export const AdminContext = createContext<AdminClient>(() => Promise.reject(new Error("Sign in first.")));
