// cap-output.ts
import { definePlugin, type Policy } from "turnpike";

export function capOutput(limit: number): Policy {
  return (next) => (turn) => {
    if (turn.call.kind !== "create") return next(turn);
    const asked = turn.request.get<number>("max_output_tokens") ?? limit;
    return next({ ...turn, request: turn.request.with({ max_output_tokens: Math.min(asked, limit) }) });
  };
}

export default definePlugin({ setup: () => ({ policy: capOutput(4096) }) });
