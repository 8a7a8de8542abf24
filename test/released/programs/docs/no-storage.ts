import { type Policy, refusal } from "turnpike";

export const noStorage: Policy = (next) => (turn) => {
  if (turn.call.kind !== "create" || turn.request.get("store") === false) return next(turn);
  throw refusal(400, "store_not_allowed", "Responses may not be stored upstream. Send store: false.");
};
