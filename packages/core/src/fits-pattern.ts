/**
 * Whether a model's name fits a pattern in which `*` stands for any text.
 * The name comes from a client, and a regular expression with several stars would backtrack on a long one.
 */
export function fitsPattern(pattern: string, name: string): boolean {
  const [start = "", ...parts] = pattern.split("*");
  const end = parts.pop();
  if (end === undefined) return name === pattern;
  if (!name.startsWith(start)) return false;
  let at = start.length;
  for (const part of parts) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.length - end.length >= at && name.endsWith(end);
}
