import type {
  CitationsWebSearchResultLocation,
  ServerToolUseBlock,
  ToolUseBlock,
  WebSearchResultBlock,
  WebSearchToolResultBlock,
} from "@anthropic-ai/sdk/resources/messages";
import type { RenderedFailure } from "@turnpike/core";
import type { ResponseFunctionWebSearch, ResponseOutputText } from "openai/resources/responses/responses";
import type { AnswerWriter, Ending, TextKind, ToolCall } from "../reply/answer.js";
import { isJsonObject } from "../reply/ending.js";
import { type BlockSink, messageEnd, messagesUsage, type TextBlockType } from "./message-parts.js";
import { signatureOf } from "./signature.js";

type WithoutCaller<Block> = Omit<Block, "caller">;

/** Makes an answer into the content blocks of a message. */
export class BlockWriter implements AnswerWriter {
  readonly #sink: BlockSink;
  readonly #showsThinking: boolean;
  #open: TextBlockType | undefined;
  #searches = 0;

  constructor(sink: BlockSink, showsThinking: boolean) {
    this.#sink = sink;
    this.#showsThinking = showsThinking;
  }

  add(kind: TextKind, json: Buffer): void {
    if (kind === "thinking" && !this.#showsThinking) return;
    this.#ensureOpen(kind === "thinking" ? "thinking" : "text");
    this.#sink.add(json);
  }

  endMessage(text: string, citations: readonly ResponseOutputText.URLCitation[]): void {
    this.#close({ citations: citations.map((citation) => citationOf(citation, text)) });
  }

  /** The block is sent even if it has no text, for the sake of its signature. */
  endReasoning(encryptedContent: string | undefined): void {
    if (encryptedContent && this.#showsThinking) this.#ensureOpen("thinking");
    this.#close({ signature: signatureOf(encryptedContent) });
  }

  search({ id: itemId, action, status }: ResponseFunctionWebSearch): void {
    // To open a page, or to look inside one, is a step of a search and has no block of its own.
    if (action && action.type !== "search") return;
    this.#searches++;
    const id = `srvtoolu_${itemId ?? this.#searches}`;
    const use: WithoutCaller<ServerToolUseBlock> = { type: "server_tool_use", id, name: "web_search", input: {} };
    this.#sink.whole(use, JSON.stringify({ query: action?.query ?? action?.queries?.join("; ") ?? "" }));
    const result: WithoutCaller<WebSearchToolResultBlock> = {
      type: "web_search_tool_result",
      tool_use_id: id,
      content:
        status === "failed"
          ? { type: "web_search_tool_result_error", error_code: "unavailable" }
          : (action?.sources ?? []).filter(({ url }) => url).map(({ url }) => searchResult(url)),
    };
    this.#sink.whole(result);
  }

  call({ id, name, input }: ToolCall): void {
    const block: WithoutCaller<ToolUseBlock> = { type: "tool_use", id, name, input: {} };
    // The input must be an object. Wrapped, a malformed one fails the tool's own check, and the model can try again.
    this.#sink.whole(block, isJsonObject(input) ? input : JSON.stringify({ INVALID_JSON: input }));
  }

  keepalive(): void {
    this.#sink.keepalive?.();
  }

  end(ending: Ending): void {
    this.#close({});
    this.#sink.end(messageEnd(ending), messagesUsage(ending, this.#searches));
  }

  /** An open block stays open, so that no client takes it for a whole one. */
  fail(failure: RenderedFailure): void {
    this.#sink.fail(failure);
  }

  #ensureOpen(type: TextBlockType): void {
    if (this.#open === type) return;
    this.#close({});
    this.#open = type;
    this.#sink.open(type);
  }

  #close(last: Parameters<BlockSink["close"]>[0]): void {
    if (this.#open) this.#sink.close(last);
    this.#open = undefined;
  }
}

/** The upstream gives a source's address alone. */
function searchResult(url: string): WebSearchResultBlock {
  return { type: "web_search_result", url, title: url, encrypted_content: "", page_age: null };
}

function citationOf(citation: ResponseOutputText.URLCitation, text: string): CitationsWebSearchResultLocation {
  const { url, title, start_index: start, end_index: end } = citation;
  return { type: "web_search_result_location", url, title, cited_text: text.slice(start, end), encrypted_index: "" };
}
