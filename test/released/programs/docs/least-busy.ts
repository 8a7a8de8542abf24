import type { SelectionStrategy } from "turnpike";

export const leastBusy: SelectionStrategy = (candidates) =>
  candidates.reduce((best, other) => (other.inFlight < best.inFlight ? other : best));
