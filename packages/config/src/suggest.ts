import { distance } from "fastest-levenshtein";

const MOST_LISTED = 25;

/** The fix for a name that is not known: the one that was probably meant, else the choices. */
export function suggest(typed: string, known: readonly string[]): string {
  const bare = fold(typed);
  const isNear = (name: string): boolean =>
    distance(bare, fold(name)) <= Math.min(2, name.length / 2) || (name.length > 3 && bare.startsWith(fold(name)));
  const [nearest] = known.filter(isNear).sort((a, b) => distance(bare, fold(a)) - distance(bare, fold(b)));
  if (nearest !== undefined) return `Did you mean "${nearest}"?`;
  if (known.length === 0) return "None is defined.";
  return `Use one of: ${known.slice(0, MOST_LISTED).join(", ")}${known.length > MOST_LISTED ? ", .." : ""}.`;
}

function fold(name: string): string {
  return name.toLowerCase().replace(/[-_ ]/g, "");
}
