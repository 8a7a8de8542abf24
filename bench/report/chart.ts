import { relay } from "../contenders/relay.js";
import { BASELINE, TURNPIKE } from "../contenders/turnpike.js";
import { compare, round } from "./compare.js";
import type { Result } from "./results.js";

// Mid tones, which stand out from a white page and from a dark one.
const COLOURS = new Map([
  [TURNPIKE, "#2f81f7"],
  [BASELINE, "#8fb8ed"],
  [relay.name, "#8b949e"],
  ["nginx", "#2da44e"],
  ["Portkey", "#d18616"],
  ["LiteLLM", "#bf5fc9"],
]);
const TEXT_COLOUR = "#767f89";
const [WIDTH, LABEL_WIDTH, RELAY_WIDTH, BAR_HEIGHT, GAP] = [880, 310, 160, 13, 14];
/** A longer bar is cut, and ends in an arrow. */
const MAX_SHARE = 3;

/** For each figure that has a target, a bar a contender, scaled so that the relay's are all as long. */
export function chartOf(results: readonly Result[]): string {
  const parts = [text(LABEL_WIDTH, 16, "Cost beside the naive relay (dashed line). Shorter is better.")];
  let y = 32;
  for (const { row, arms } of results) {
    for (const { figure, medians } of compare(row, arms)) {
      const yardstick = medians.get(relay.name);
      if (!figure.timesBetter || !yardstick) continue;
      parts.push(text(0, y + 11, row.title, 'font-weight="600"'), text(0, y + 25, figure.unit));
      for (const [name, value] of medians) {
        const share = Math.max(value / yardstick, 0);
        const width = Math.round(Math.min(share, MAX_SHARE) * RELAY_WIDTH) + 1;
        const colour = COLOURS.get(name);
        const isCut = share > MAX_SHARE;
        parts.push(
          `<path d="M${LABEL_WIDTH} ${y + 1}h${width}${isCut ? "l7 5.5l-7 5.5" : "v11"}h-${width}z" fill="${colour}"/>`,
          text(LABEL_WIDTH - 6, y + 11, name, 'text-anchor="end" font-size="11"'),
          text(LABEL_WIDTH + width + 11, y + 11, round(value), 'font-size="11"'),
        );
        y += BAR_HEIGHT;
      }
      y += GAP + Math.max(0, 2 - medians.size) * BAR_HEIGHT;
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-8 0 ${WIDTH} ${y}" width="${WIDTH}" height="${y}" role="img"`,
    ` font-family="system-ui, sans-serif" font-size="12" fill="${TEXT_COLOUR}">`,
    "<title>Each contender's cost on each workload, beside the naive relay's</title>",
    `<path d="M${LABEL_WIDTH + RELAY_WIDTH + 1} 26V${y - GAP}" stroke="${TEXT_COLOUR}" stroke-dasharray="2 4"/>`,
    ...parts,
    "</svg>\n",
  ].join("\n");
}

function text(x: number, y: number, content: string, attributes = ""): string {
  return `<text x="${x}" y="${y}" ${attributes}>${content}</text>`;
}
