import { type Client, fitsPattern } from "@turnpike/core";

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
  return rules.find(({ match }) => fitsPattern(match, model));
}

/** Whether a key's `models` has the name, or a pattern that fits it. */
export function mayUseModel({ models }: Client, model: string): boolean {
  return models?.some((pattern) => fitsPattern(pattern, model)) ?? true;
}
