import type { Client } from "@turnpike/core";

/** One entry of the config's `models`. */
export interface ModelRule {
  /** The name that a client asks for. `*` stands for any text. */
  readonly match: string;
  /** The model to send in its place. */
  readonly use?: string | undefined;
  /** Replaces the request's `reasoning.effort`. */
  readonly effort?: string | undefined;
  /** The models to try, in order, when no account can serve the first. */
  readonly fallback?: readonly string[] | undefined;
}

export function findRule(rules: readonly ModelRule[], model: string): ModelRule | undefined {
  return rules.find(({ match }) => matches(match, model));
}

/** Whether a key's `models` has the name, or a pattern that fits it. */
export function mayUseModel({ models }: Client, model: string): boolean {
  return models?.some((pattern) => matches(pattern, model)) ?? true;
}

/** The name comes from a client, and a regular expression with several stars would backtrack on a long one. */
export function matches(pattern: string, name: string): boolean {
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
