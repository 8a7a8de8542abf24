import { codeBlocksIn } from "./code-blocks.js";

/** The commands of a page's `sh` blocks in order, without their comments. `a && b` is two of them. */
export function shellCommandsIn(page: string | URL): string[] {
  return codeBlocksIn(page)
    .filter(({ language }) => /^(sh|bash|shell)$/.test(language))
    .flatMap(({ code }) =>
      code
        .replaceAll("\\\n", "")
        .replace(/(^| )#.*/gm, "")
        .split(/\n|&&/),
    )
    .map((command) => command.trim())
    .filter(Boolean);
}
