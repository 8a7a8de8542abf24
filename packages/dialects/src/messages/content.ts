import { JoinedText } from "../json-writer.js";
import type { Field } from "../request/field.js";
import { type Part, textPart } from "../request/items.js";

/** Claude Code's first system block. It is meant for Anthropic, and changes often enough to spoil the prompt cache. */
const BILLING_BLOCK = Buffer.from('"x-anthropic-billing-header:');
const NO_FILES = "Anthropic's Files API is not available here. Send the content itself.";

export const CONTENT_TYPES = ["text", "image", "document", "search_result", "tool_reference"] as const;

export function systemParts(content: Field | undefined): Part[] {
  if (!content) return [];
  const texts = content.isString ? [content] : Array.from(content.parts(), systemText);
  return texts.filter((text) => !text.isEmpty && !isBillingBlock(text)).map(({ tree }) => textPart(tree));
}

function systemText(block: Field): Field {
  block.need("type").oneOf("text");
  return block.need("text");
}

/** It is one line. A text that goes on after such a line is a prompt, and stays. */
function isBillingBlock(text: Field): boolean {
  const { raw } = text.as("string");
  return BILLING_BLOCK.equals(raw.subarray(0, BILLING_BLOCK.length)) && !/\\n(?!(\\n)*"$)/.test(String(raw));
}

/** From a string, or a list of blocks. */
export function contentParts(content: Field): Part[] {
  return content.isString ? [textPart(content.tree)] : [...content.parts()].flatMap(partsOf);
}

export function partsOf(block: Field): Part[] {
  switch (block.need("type").oneOf(...CONTENT_TYPES)) {
    case "text":
      return [textPart(block.need("text").as("string"))];
    case "image":
      return [imagePart(block.need("source"))];
    case "document":
      return documentParts(block);
    case "search_result": {
      const [title, source] = [block.need("title").as("string"), block.need("source").as("string")];
      return [
        textPart(new JoinedText("Search result: ", title, " (", source, ")")),
        ...contentParts(block.need("content")),
      ];
    }
    case "tool_reference":
      return [textPart(new JoinedText("The tool ", block.need("tool_name").as("string"), " is now available."))];
  }
}

function imagePart(source: Field): Part {
  const type = source.need("type").oneOf("base64", "url", "file");
  if (type === "file") throw source.unsupported(NO_FILES);
  return {
    type: "input_image",
    image_url: type === "url" ? source.need("url").as("string") : inline(source),
    detail: "auto",
  };
}

function documentParts(block: Field): Part[] {
  const source = block.need("source");
  const labels = [block.get("title"), block.get("context")].flatMap((text) =>
    text ? [textPart(text.as("string"))] : [],
  );
  switch (source.need("type").oneOf("base64", "url", "text", "content", "file")) {
    case "base64":
      // The upstream tells a file's kind by its name, and a title need not end in `.pdf`.
      return [...labels, { type: "input_file", filename: "document.pdf", file_data: inline(source) }];
    case "url":
      return [...labels, { type: "input_file", file_url: source.need("url").as("string") }];
    case "text":
      return [...labels, textPart(source.need("data").as("string"))];
    case "content":
      return [...labels, ...contentParts(source.need("content"))];
    case "file":
      throw source.unsupported(NO_FILES);
  }
}

function inline(source: Field): JoinedText {
  return new JoinedText(`data:${source.need("media_type").name()};base64,`, source.need("data").as("string"));
}
