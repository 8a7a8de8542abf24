import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { AdminContext } from "./admin-client.js";

export interface Polled<Data> {
  /** The last good reply. It outlasts an error, so that an outage does not blank the page. */
  readonly data?: Data | undefined;
  readonly error?: string | undefined;
  /** The path has changed, and `data` is still that of the last one. */
  readonly outdated: boolean;
  refresh(): void;
}

/** Reads a path now and then at intervals, except while `held` or the tab is hidden. A new path is read even if held. */
export function usePoll<Data>(path: string, intervalMs: number, held = false): Polled<Data> {
  const call = useContext(AdminContext);
  const [state, setState] = useState<Pick<Polled<Data>, "data" | "error"> & { path: string }>({ path });
  const [round, setRound] = useState(0);
  const isHeld = useRef(held);
  isHeld.current = held;

  useEffect(() => {
    let timer: number | undefined;
    let stopped = false;
    const poll = async (first: boolean): Promise<void> => {
      if (first || !(isHeld.current || document.hidden)) {
        const news = await call<Data>(path).then(
          (data) => ({ data, path, error: undefined }),
          ({ message }: Error) => ({ error: message }),
        );
        if (!stopped && (first || !isHeld.current)) setState((last) => ({ ...last, ...news }));
      }
      if (!stopped) timer = window.setTimeout(poll, intervalMs, false);
    };
    void poll(true);
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [call, path, intervalMs, round]);

  return { ...state, outdated: state.path !== path, refresh: () => setRound((last) => last + 1) };
}
