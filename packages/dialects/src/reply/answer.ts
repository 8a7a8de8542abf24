import type { RenderedFailure } from "@turnpike/core";
import type { ResponseFunctionWebSearch, ResponseOutputText } from "openai/resources/responses/responses";

export type TextKind = "text" | "refusal" | "thinking";

/** A whole tool call, with the name and the id that the client is to see. */
export interface ToolCall {
  readonly id: string;
  readonly name: string;
  /** A custom tool takes free text, where a function takes JSON. */
  readonly isCustom: boolean;
  readonly input: string;
}

export interface Usage {
  /** Includes `cacheRead` and `cacheWrite`. */
  readonly input: number;
  readonly cacheRead: number;
  readonly cacheWrite: number;
  /** Includes `reasoning`. */
  readonly output: number;
  readonly reasoning: number;
}

export interface Ending {
  readonly reason: "finished" | "calls" | "stop_sequence" | "refusal" | "limit" | "filtered";
  readonly stopSequence: string | undefined;
  readonly usage: Usage;
}

/** Writes an answer in one dialect, as a stream or whole. It is told of one item at a time, in order. */
export interface AnswerWriter {
  /** Names the model that answers. It comes before all else, if at all. */
  model?(name: string): void;
  /** More of the current message or reasoning item, as a JSON string with its quotes. It is never `""`. */
  add(kind: TextKind, json: Buffer): void;
  /** The citations' places count from the start of `text`, which is the whole message. */
  endMessage(text: string, citations: readonly ResponseOutputText.URLCitation[]): void;
  endReasoning(encryptedContent: string | undefined): void;
  search?(search: ResponseFunctionWebSearch): void;
  call(call: ToolCall): void;
  keepalive?(): void;
  end(ending: Ending): void;
  fail(failure: RenderedFailure): void;
}
