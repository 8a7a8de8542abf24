import { join } from "node:path";
import { loadConfig } from "@turnpike/server";
import { describe, expect, it } from "vitest";
import { codeBlocksIn } from "./support/code-blocks.js";
import { PAGES, SHIPPED } from "./support/doc-pages.js";
import { scratchDir } from "./support/index.js";
import { brokenLinksIn, linksIn } from "./support/links.js";
import { typeErrorsIn } from "./support/type-check.js";

const ROOT = new URL("../", import.meta.url);
const ANOTHER_PROGRAM = /^#.*\b(Kubernetes|Prometheus|GitHub|Docker)\b/;
const AN_ACCOUNT = "accounts: [{ id: main, kind: openai, apiKey: sk-example }]\n";

const blocks = PAGES.flatMap((page) => codeBlocksIn(new URL(page, ROOT)).map((block) => ({ page, ...block })));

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

describe.each(PAGES)("the links of %s", (page) => {
  it("lead to a file and a heading that exist", () => {
    expect(brokenLinksIn(new URL(page, ROOT))).toEqual([]);
  });

  it("stay within the files that an install has", () => {
    const paths = linksIn(new URL(page, ROOT)).map(({ pathname }) => pathname.slice(ROOT.pathname.length));
    expect(paths.filter((path) => !SHIPPED.some((entry) => `${path}/`.startsWith(`${entry}/`)))).toEqual([]);
  });
});
