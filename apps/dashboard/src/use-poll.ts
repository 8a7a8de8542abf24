import { useContext, useEffect, useState } from "preact/hooks";
import { AdminContext, type AdminError } from "./admin-client.js";

const RETRY_MS = 2000;

interface Reading<Data> {
  /** The last good reply for this very path. It outlasts an error, so that an outage does not blank the page. */
  readonly data?: Data | undefined;
  /** When that reply was asked for, in Unix milliseconds by the browser's clock. */
  readonly readAt?: number | undefined;
  /** Why the last read failed. */
  readonly error?: AdminError | undefined;
}

export interface Polled<Data> extends Reading<Data> {
  refresh(): void;
}

/** Reads a path now, and then at intervals while the tab is in view. Without a path it reads nothing. */
export function usePoll<Data>(path: string | undefined, intervalMs: number, timeoutMs?: number): Polled<Data> {
  const call = useContext(AdminContext);
  const [state, setState] = useState<Reading<Data> & { readonly path?: string }>({});
  const [round, setRound] = useState(0);
  const refresh = (): void => setRound((last) => last + 1);

  useEffect(() => {
    if (path === undefined) return;
    let timer: number | undefined;
    let stopped = false;
    const poll = async (): Promise<void> => {
      const readAt = Date.now();
      const news = await call<Data>(path, { timeoutMs }).then(
        (data) => ({ data, readAt, error: undefined }),
        (error: AdminError) => ({ error }),
      );
      if (stopped) return;
      setState((last) => ({ ...(last.path === path ? last : { path }), ...news }));
      if (!document.hidden) timer = window.setTimeout(poll, news.error ? Math.min(intervalMs, RETRY_MS) : intervalMs);
    };
    void poll();
    document.addEventListener("visibilitychange", refresh);
    return () => {
      stopped = true;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [call, path, intervalMs, timeoutMs, round]);

  return state.path === path ? { ...state, refresh } : { refresh };
}
