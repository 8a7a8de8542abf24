import { type Document, type ErrorCode, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { ConfigError, type ConfigPath } from "./config-error.js";

export interface ParsedYaml {
  readonly data: unknown;
  /** The line of this key, or of the nearest thing around it that is in the file. */
  lineOf(path: ConfigPath): number | undefined;
}

const QUOTE_IT = `Check the indentation and brackets, and put quotes around a value that holds \${VAR}, ": " or "#".`;
const IN_BRACES = "Between { }, a colon needs a space after it, and a value with a comma needs quotes.";

/** The parser's own messages can quote the file, and so a secret. */
const FIXES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: "It is indented with a tab. Use spaces.",
  DUPLICATE_KEY: "A key is given twice. Remove one.",
  MULTIPLE_DOCS: 'It holds more than one document. Remove the "---" between them.',
  BAD_DQ_ESCAPE: "A backslash in double quotes starts an escape. Use single quotes.",
  MISSING_CHAR: `A closing quote or bracket, a comma or a colon is missing. ${QUOTE_IT}`,
  TAG_RESOLVE_FAILED: 'A value starts with "!". Put quotes around it.',
};

/** What comes along when a config is copied from a page or a chat. */
const STRAYS: readonly (readonly [RegExp, string])[] = [
  [/\u00a0/, "The line has a non-breaking space. Type its spaces again."],
  [/^\s*```/, "Remove the Markdown fence."],
  [/^\s*\/\//, 'A comment starts with "#".'],
];

/** Parses YAML, and so JSON. */
export function parseYaml(text: string, file: string): ParsedYaml {
  const lineCounter = new LineCounter();
  const refuse = (message: string, line?: number): ConfigError => new ConfigError([{ path: [], message, line }], file);
  if (text.includes("\0")) throw refuse("is saved as UTF-16, or is not text. Save it as UTF-8.");

  const lines = text.split(/\r\n?|\n/);
  const commentLine = file.endsWith(".json") ? lines.findIndex(hasSlashComment) + 1 : 0;
  if (commentLine)
    throw refuse("has a comment, which JSON does not allow. Remove it, or use a YAML file.", commentLine);
  const document = parseDocument(lines.join("\n"), { lineCounter, merge: true, prettyErrors: false, stringKeys: true });
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    // A key that a non-breaking space follows is read as text, and the parser stumbles only at the next key.
    const reported = lineCounter.linePos(error.pos[0]).line;
    const line = lines.slice(0, reported).findIndex((each) => /^[\s-]*\w+:\u00a0/.test(each)) + 1 || reported;
    const stray = STRAYS.find(([pattern]) => pattern.test(lines[line - 1] ?? ""))?.[1];
    throw refuse(`is not valid YAML. ${stray ?? FIXES[error.code] ?? QUOTE_IT}`, line);
  }
  visit(document, {
    // `{ tokensPerDay: 5,000 }` is valid YAML, and means 5 and a key "000".
    Pair: (_, { key, value }) => {
      if (value !== null || !isNode(key)) return;
      throw refuse(
        `has an entry that is not "key: value". ${IN_BRACES}`,
        lineCounter.linePos(key.range?.[0] ?? 0).line,
      );
    },
  });
  keepNumbersAsTyped(document);
  const lineOf = (path: ConfigPath): number | undefined => {
    const parent = document.getIn(path.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
      : document.getIn(path, true);
    if (isNode(node) && node.range) return lineCounter.linePos(node.range[0]).line;
    return path.length > 1 ? lineOf(path.slice(0, -1)) : undefined;
  };
  try {
    return { data: document.toJS({ maxAliasCount: 100_000 }) ?? {}, lineOf };
  } catch {
    throw refuse('has an alias that cannot be resolved. Put quotes around a value that starts with "*".');
  }
}

/** YAML would read it as text, and the error that followed would be about something else. */
function hasSlashComment(line: string): boolean {
  const outsideStrings = line.replace(/"(?:[^"\\]|\\.)*"/g, "");
  return /^(?:[^#]*[\s,{}[\]])?\/[/*]/.test(outsideStrings);
}

/** As numbers, the id `007`, the model `5.10` and a long numeric key would change. A plug-in's options keep their types. */
function keepNumbersAsTyped(document: Document): void {
  visit(document, {
    Pair: (_, { key }) => (isScalar(key) && key.value === "options" ? visit.SKIP : undefined),
    Scalar: (_, node) => {
      if (typeof node.value === "number") node.value = node.source;
    },
  });
}
