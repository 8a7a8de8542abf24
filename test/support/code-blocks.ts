import { readFileSync } from "node:fs";

const FENCE = /^( *)```(\w*).*\n([\s\S]*?)^\1```$/gm;
const FILE_NAME = /^(?:\/\/|#) ([\w.-]+\.\w+)\n/;

export interface CodeBlock {
  readonly language: string;
  /** Of the opening fence. */
  readonly line: number;
  /** Given by a first line that is a comment with nothing but a file's name. */
  readonly fileName: string | undefined;
  readonly code: string;
}

/** The fenced blocks of a Markdown file. */
export function codeBlocksIn(page: string | URL): CodeBlock[] {
  const text = readFileSync(page, "utf8");
  return [...text.matchAll(FENCE)].map(({ 1: indent = "", 2: language = "", 3: body = "", index }) => {
    const code = body.replace(new RegExp(`^${indent}`, "gm"), "");
    return { language, line: text.slice(0, index).split("\n").length, fileName: FILE_NAME.exec(code)?.[1], code };
  });
}
