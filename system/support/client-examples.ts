import { join } from "node:path";
import { codeBlocksIn } from "../../test/support/code-blocks.js";
import { ROOT } from "./programs.js";

const BLOCKS = codeBlocksIn(join(ROOT, "docs/clients.md"));

/** The code blocks of docs/clients.md in one language. */
export function clientExamples(language: string): string[] {
  return BLOCKS.filter((block) => block.language === language).map(({ code }) => code);
}

/** The code block of docs/clients.md that has these words. */
export function clientExample(words: string): string {
  const block = BLOCKS.find(({ code }) => code.includes(words));
  if (!block) throw new Error(`No code block in docs/clients.md has ${words}.`);
  return block.code;
}
