// allow-small.ts
import { definePlugin, type Policy, refusal } from "turnpike";

const allowSmall: Policy = (next) => (turn) => {
  if (turn.call.kind !== "create" || turn.request.model.endsWith("-mini")) return next(turn);
  throw refusal(403, "model_not_allowed", "Use a -mini model.");
};

export default definePlugin({ setup: () => ({ policy: allowSmall }) });
