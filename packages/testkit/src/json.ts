/** Parsed JSON, loosely typed so that a test can reach into it without casts. */
// biome-ignore lint/suspicious/noExplicitAny: assertions read arbitrary wire JSON
export type Json = Record<string, any>;

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The JSON object in `text`, or undefined if it holds anything else. */
export function parseObject(text: string | Buffer): Json | undefined {
  try {
    const value: unknown = JSON.parse(text.toString());
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
