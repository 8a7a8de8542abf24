import type { AccountOptions } from "@turnpike/config";

const NOT_FOR_TEXT = /embed|rerank|whisper|tts|dall-e|image|audio|realtime|moderation|transcribe/i;
/** In the order of preference. A small model keeps the check cheap. */
const PREFERRED = [/^gpt-\d[\d.]*-mini$/, /^gpt-\d[\d.]*$/, /./];

/** The models that an account's config names, as clients call them. */
export function configuredModels({ models, deployments, modelNames }: Partial<AccountOptions> = {}): readonly string[] {
  return models?.map(String) ?? Object.keys({ ...deployments, ...modelNames });
}

/** The names in a reply to `/models`, in the API's shape or the ChatGPT backend's. */
export function listedModels(reply: { data?: unknown; models?: unknown }): string[] {
  const entries = [reply.data, reply.models].flatMap((list) => (Array.isArray(list) ? list : []));
  return entries.map((entry) => entry?.id ?? entry?.slug).filter((name) => typeof name === "string");
}

export function chooseModel(names: readonly string[]): string | undefined {
  const newestFirst = names
    .filter((name) => !NOT_FOR_TEXT.test(name))
    .sort((one, other) => other.localeCompare(one, "en", { numeric: true }));
  return PREFERRED.flatMap((pattern) => newestFirst.filter((name) => pattern.test(name)))[0];
}
