import { RESPONSES, type Turn, type TurnRequest } from "@turnpike/core";

const ENCRYPTED_REASONING = "reasoning.encrypted_content";

/**
 * A translation asks for extras that its client never named. A model that does not reason refuses to encrypt its
 * reasoning, and an organisation that is not verified gets no summaries. This gives the field that a refusal is about.
 */
export function refusedExtraOf(message: string): string | undefined {
  if (/^encrypted content is not supported/i.test(message)) return "include";
  return /must be verified to generate reasoning summaries/i.test(message) ? "reasoning.summary" : undefined;
}

/** The request without that extra. A Responses client asked for it itself, so its request stays as it is. */
export function withoutExtra({ dialect, request }: Turn, field: string): TurnRequest {
  if (dialect === RESPONSES) return request;
  if (field === "include" && request.has(field)) {
    const others = request.get<string[]>(field)?.filter((name) => name !== ENCRYPTED_REASONING);
    return request.with({ include: others?.length ? others : undefined });
  }
  const reasoning = field === "reasoning.summary" ? request.object("reasoning") : undefined;
  return reasoning?.has("summary")
    ? request.withRaw("reasoning", () => reasoning.with({ summary: undefined }).chunks())
    : request;
}
