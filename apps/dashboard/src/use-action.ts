import { useContext, useState } from "preact/hooks";
import { AdminContext, type AdminError, type CallOptions } from "./admin-client.js";
import type { Polled } from "./use-poll.js";

interface Action {
  /** Why the last action failed. If the gateway did not answer, it clears once `source` shows how things stand. */
  readonly problem: string | undefined;
  /** What the gateway had to add to the last action, which succeeded. */
  readonly warning: string | undefined;
  /** Never rejects. `what` completes "Could not". */
  run(what: string, path: string, options: CallOptions): Promise<void>;
}

/** Changes something that `source` shows, and then reads it again. */
export function useAction(source: Polled<unknown>): Action {
  const call = useContext(AdminContext);
  const [failed, setFailed] = useState<{ what: string; error: AdminError; at: number }>();
  const [warning, setWarning] = useState<string>();
  const isSettled = failed && !failed.error.isRefusal && (source.readAt ?? 0) >= failed.at;
  return {
    problem: failed && !isSettled ? `Could not ${failed.what}. ${failed.error.message}` : undefined,
    warning,
    run: async (what, path, options) => {
      setFailed(undefined);
      await call<{ warning?: string }>(path, options).then(
        (reply) => setWarning(reply.warning),
        (error) => setFailed({ what, error, at: Date.now() }),
      );
      source.refresh();
    },
  };
}
