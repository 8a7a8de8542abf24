import { join } from "node:path";
import { expect, it } from "vitest";
import { scratchDir } from "../../../test/support/scratch.js";
import { loadConfig } from "./index.js";

const ACCOUNTS = '"accounts": [{ "id": "a", "kind": "openai", "apiKey": "k,//1", "baseUrl": "http://127.0.0.1:1/v1" }]';
const load = (text) => loadConfig(join(scratchDir({ "turnpike.json": text }), "turnpike.json"));

it.each([
  ["before the object", `// mine\n{ ${ACCOUNTS} }`, 1],
  ["on a line of its own", `{\n  // mine\n  ${ACCOUNTS}\n}`, 2],
  ["after a value", `{\n\n  ${ACCOUNTS} // mine\n}`, 3],
  ["in a block", `{\n  /* mine */\n  ${ACCOUNTS}\n}`, 2],
])("names a comment %s in turnpike.json, with its line", async (_where, text, line) => {
  await expect(load(text)).rejects.toThrow(new RegExp(`:${line}\\b.*has a comment`, "s"));
});

it("takes slashes inside a string for text", async () => {
  expect(JSON.stringify(await load(`{ ${ACCOUNTS} }`))).toContain("http://127.0.0.1:1/v1");
});
