import { type ConfigPath, type Problem, throwIfAny } from "./config-error.js";

export type Env = Readonly<Record<string, string | undefined>>;

const REFERENCE = /\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}|\$\{/g;
const HOLDS_SECRETS: ReadonlySet<string | number> = new Set(["key", "apiKey", "headers", "options"]);

/**
 * Replaces `${VAR}` and `${VAR:-default}` in every value; `$${VAR}` stays as `${VAR}`.
 * It runs after parsing, so what a variable holds can never change the file's structure.
 */
export function expandVariables(root: unknown, env: Env, withoutSecrets = false): unknown {
  const problems: Problem[] = [];
  const expandText = (text: string, path: ConfigPath): string =>
    text.replace(REFERENCE, (whole, escaped?: string, name?: string, fallback?: string) => {
      if (escaped) return whole.slice(1);
      const found = name === undefined ? undefined : env[name] || fallback;
      if (found !== undefined) return found;
      if (withoutSecrets && path.some((step) => HOLDS_SECRETS.has(step))) return whole;
      const message =
        name === undefined
          ? `has a "\${" that is not a variable. Write \${NAME} or \${NAME:-default}.`
          : `needs the environment variable ${name}, which is ${name in env ? "empty" : "not set"}. Set it before Turnpike starts.`;
      problems.push({ path, message });
      return whole;
    });
  const expand = (node: unknown, path: ConfigPath): unknown => {
    if (typeof node === "string") return expandText(node, path);
    if (Array.isArray(node)) return node.map((item, index) => expand(item, [...path, index]));
    if (typeof node !== "object" || node === null) return node;
    return Object.fromEntries(Object.entries(node).map(([key, item]) => [key, expand(item, [...path, key])]));
  };
  const expanded = expand(root, []);
  throwIfAny(problems);
  return expanded;
}
