import { readdirSync, readFileSync } from "node:fs";
import * as turnpike from "turnpike";
import { expect, it } from "vitest";

const ROOT = new URL("../", import.meta.url);
const read = (path) => readFileSync(new URL(path, ROOT), "utf8");
const filesIn = (folder, pattern) =>
  readdirSync(new URL(folder, ROOT), { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => folder + name);

/** Every name that a file imports or exports from core. Any form but a list in braces is given whole. */
function namesFromCore(source) {
  return [...source.matchAll(/^(?:import|export) (?:type )?([^;]*?) from "@turnpike\/core";/gm)].flatMap(([, list]) =>
    list.split(/[{},]/).flatMap(
      (entry) =>
        entry
          .trim()
          .replace(/^type /, "")
          .split(" as ")[0] || [],
    ),
  );
}

it("lets users import every name that a built-in policy does (to mend: add it to src/index.ts and docs/api.md)", () => {
  const exported = new Set(namesFromCore(read("src/index.ts")));
  const used = filesIn("packages/policies/src/", /(?<!\.test)\.ts$/).flatMap((file) =>
    namesFromCore(read(file)).map((name) => ({ name, file })),
  );
  expect(used.map(({ name }) => name)).toContain("relay");
  expect(used.filter(({ name }) => !exported.has(name))).toEqual([]);
});

it("names every exported value in the docs", () => {
  const docs = ["README.md", ...filesIn("docs/", /\.md$/)].map(read).join("\n");
  expect(Object.keys(turnpike).filter((name) => !new RegExp(`\`${name}\\b`).test(docs))).toEqual([]);
});
