import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { loadConfig } from "@turnpike/server";
import { describe, expect, it } from "vitest";
import { codeBlocksIn } from "./support/code-blocks.js";
import { scratchDir } from "./support/index.js";
import { typeErrorsIn } from "./support/type-check.js";

const ROOT = new URL("../", import.meta.url);
const ANOTHER_PROGRAM = /^#.*\b(Kubernetes|Prometheus|GitHub|Docker)\b/;
const AN_ACCOUNT = "accounts: [{ id: main, kind: openai, apiKey: sk-example }]\n";

const pages = ["", "docs/", "examples/"]
  .flatMap((folder) => readdirSync(new URL(folder, ROOT)).map((name) => folder + name))
  .filter((page) => page.endsWith(".md"));
const blocks = pages.flatMap((page) => codeBlocksIn(new URL(page, ROOT)).map((block) => ({ page, ...block })));

const proseOf = (url) => readFileSync(url, "utf8").replace(/^ *```[\s\S]*?^ *```$/gm, "");
const anchorOf = (heading) =>
  `#${heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-")}`;

function leadsSomewhere(url) {
  if (!existsSync(url)) return false;
  return !url.hash || [...proseOf(url).matchAll(/^#+ (.+)$/gm)].some(([, heading]) => anchorOf(heading) === url.hash);
}

function valueFor(variable) {
  if (variable.includes("REDIS")) return "redis://127.0.0.1:6379";
  return /URL|PROXY|ENDPOINT/.test(variable) ? "http://127.0.0.1:4000" : `a-long-enough-value-of-${variable}`;
}

describe("the code in the docs", () => {
  it("compiles, each TypeScript block as a module", () => {
    const modules = blocks
      .filter(({ language }) => language === "ts" || language === "typescript")
      .map(({ page, line, fileName, code }) => [join(page, fileName ?? `line-${line}.ts`), code]);
    expect(modules).not.toEqual([]);
    expect(typeErrorsIn(Object.fromEntries(modules))).toEqual([]);
  });

  const configs = blocks.filter(({ language, code }) => /^ya?ml$/.test(language) && !ANOTHER_PROGRAM.test(code));
  it.each(configs)("loads the config at $page line $line", async ({ code }) => {
    const dir = scratchDir({ "turnpike.yaml": /^accounts:/m.test(code) ? code : code + AN_ACCOUNT });
    const env = Object.fromEntries([...code.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [name, valueFor(name)]));
    const { config } = await loadConfig(join(dir, "turnpike.yaml"), { env });
    expect(config.accounts).not.toEqual([]);
  });
});

it.each(pages)("has no broken link or anchor in %s", (page) => {
  const url = new URL(page, ROOT);
  const links = [...proseOf(url).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);
  expect(links.filter((link) => !leadsSomewhere(new URL(link, url)))).toEqual([]);
});
