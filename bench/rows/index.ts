import { CORE_ROWS } from "./core.js";
import { DASHBOARD_ROW } from "./dashboard.js";
import { DIALECT_ROWS } from "./dialects.js";
import { FAIR_QUEUE_ROW } from "./fair-queue.js";
import { FEATURE_ROWS } from "./features.js";
import { HEDGE_ROW } from "./hedge.js";
import { HISTORY_ROWS } from "./history.js";
import { LINK_ROWS } from "./link.js";
import { OVERLOAD_ROWS } from "./overload.js";
import type { Row } from "./row.js";
import { SCALE_ROWS } from "./scale.js";

export const ROWS: readonly Row[] = [
  ...CORE_ROWS,
  ...LINK_ROWS,
  ...FEATURE_ROWS,
  ...SCALE_ROWS,
  ...HISTORY_ROWS,
  ...DIALECT_ROWS,
  ...OVERLOAD_ROWS,
  FAIR_QUEUE_ROW,
  DASHBOARD_ROW,
  HEDGE_ROW,
];

/** A name is a section, a row's id, or the first words of ids: `agent` means `agent-ws` and `agent-sse`. */
export function chooseRows(names: readonly string[] | undefined): readonly Row[] {
  const named = (name: string): Row[] => {
    const exact = ROWS.filter(({ id, section }) => name === id || name === section);
    const found = exact.length > 0 ? exact : ROWS.filter(({ id }) => id.startsWith(`${name}-`));
    if (found.length > 0) return found;
    throw new Error(`No row is named "${name}". --list shows them.`);
  };
  return names ? [...new Set(names.flatMap(named))] : ROWS;
}
