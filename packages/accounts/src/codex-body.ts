import { arrayOf, type Call, elementsIn, type TurnRequest } from "@turnpike/core";

/** Fields that the ChatGPT backend is reported to refuse. The list drifts, so `dropFields` can replace it. */
export const CODEX_DROPPED_FIELDS: readonly string[] = [
  "max_output_tokens",
  "metadata",
  "prompt_cache_retention",
  "safety_identifier",
  "temperature",
  "top_p",
  "truncation",
  "user",
];

/** Inside a JSON string its closing quote would be escaped, so prose that mentions the word does not match. */
const SYSTEM = Buffer.from('"system"');

/** The backend stores nothing, takes input only as a list, and calls the system role `developer`. */
export function applyCodexRules(request: TurnRequest, call: Call): TurnRequest {
  const needsStore = call.kind === "create" && request.get("store") !== false;
  return withListedInput(needsStore ? request.with({ store: false }) : request);
}

function withListedInput(request: TurnRequest): TurnRequest {
  if (request.hasTextInput) return request.withRaw("input", () => [request.rawInput() as Buffer]);
  const parts = request.inputParts();
  if (!parts.some((part) => part.includes(SYSTEM))) return request;
  const items = parts
    .flatMap((part) => [...elementsIn(part)])
    .map((bytes) => {
      const item = bytes.includes(SYSTEM) ? request.withRaw("input", () => [bytes]).object("input") : undefined;
      return item?.get("role") === "system" ? item.with({ role: "developer" }).bytes() : bytes;
    });
  return request.withRaw("input", () => arrayOf(items));
}
