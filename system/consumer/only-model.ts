import { definePlugin, type Policy, TurnFailure } from "turnpike";

export function onlyModel(model: string): Policy {
  return (next) => (turn) => {
    if (turn.request.model === model) return next(turn);
    throw new TurnFailure({ blame: "client", phase: "admission", message: `Use the model ${model}.` });
  };
}

export default definePlugin({ setup: () => ({ policy: onlyModel("small") }) });
