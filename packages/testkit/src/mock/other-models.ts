import type { Json } from "../json.js";
import type { MockAccount } from "./account.js";
import { checkModel } from "./check-request.js";
import { encryptedContent } from "./ids.js";
import type { RequestRecord } from "./records.js";

export type OtherModelCall = keyof typeof REPLIES;

const VECTOR = [0.25, 0.5, 0.75];

const REPLIES = {
  search: (_body: Json, accountId: string): Json => ({
    output: `Search results from ${accountId}.`,
    encrypted_output: encryptedContent(accountId),
  }),
  images: (_body: Json, accountId: string): Json => ({
    created: Math.floor(Date.now() / 1000),
    data: [{ b64_json: Buffer.from(`An image from ${accountId}.`).toString("base64") }],
    usage: { input_tokens: 10, output_tokens: 100, total_tokens: 110 },
  }),
  embeddings: ({ model, input, encoding_format }: Json): Json => {
    const texts = [input].flat();
    const embedding =
      encoding_format === "base64" ? Buffer.from(new Float32Array(VECTOR).buffer).toString("base64") : VECTOR;
    return {
      object: "list",
      model,
      data: texts.map((_text, index) => ({ object: "embedding", index, embedding })),
      usage: { prompt_tokens: texts.length * 10, total_tokens: texts.length * 10 },
    };
  },
};

export function isOtherModelCall(kind: string): kind is OtherModelCall {
  return kind in REPLIES;
}

/** Answers `alpha/search`, `images/generations` or `embeddings`. Only embeddings must name a model. */
export function answerOtherModel(kind: OtherModelCall, record: RequestRecord, account: MockAccount): Json {
  const { body } = record;
  if (kind === "embeddings" || body.model !== undefined) checkModel(body.model, account);
  account.limits.admit(record, account);
  return REPLIES[kind](body, account.id);
}
