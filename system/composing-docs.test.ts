import { spawn } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { connectClient, errors, faults, waitFor } from "@turnpike/testkit";
import { transformSync } from "esbuild";
import { describe, expect, it, onTestFinished } from "vitest";
import { codeBlocksIn } from "../test/support/code-blocks.js";
import { CLIENT_KEY, startMock } from "../test/support/index.js";
import { freePort } from "./support/free-port.js";
import { ROOT } from "./support/programs.js";

/** Starts one of the page's programs on the mock, and gives its base URL. */
async function start(name, mock) {
  const { code } = codeBlocksIn(join(ROOT, "docs/composing-a-gateway.md")).find(({ fileName }) => fileName === name);
  const library = JSON.stringify(pathToFileURL(join(ROOT, "dist/index.js")));
  const source = transformSync(code, { loader: "ts" }).code.replaceAll('"turnpike"', library);
  const env = {
    OPENAI_BASE_URL: mock.account("a").baseUrl,
    OPENAI_API_KEY: mock.account("a").apiKey,
    SPARE_KEY: mock.account("b").apiKey,
    TURNPIKE_KEY: CLIENT_KEY,
    PORT: String(await freePort()),
  };
  const program = spawn(process.execPath, ["--input-type=module", "--eval", source], {
    env,
    stdio: ["ignore", "ignore", "inherit"],
  });
  onTestFinished(() => void program.kill("SIGKILL"));
  const url = `http://127.0.0.1:${env.PORT}/v1`;
  expect((await waitFor(() => fetch(`${url}/models`).catch(() => undefined))).status).toBe(401);
  return url;
}

async function ask(url, via) {
  const client = await connectClient({ url, key: CLIENT_KEY, via });
  onTestFinished(() => client.close());
  return (await client.turn({ input: "Hi." })).text;
}

describe("docs/composing-a-gateway.md", () => {
  it("serves the whole gateway with its policy", async () => {
    const url = await start("whole-gateway.ts", await startMock({ respond: () => `Use sk-${"a".repeat(30)} now.` }));
    expect([await ask(url, "sse"), await ask(url, "websocket")]).toEqual(["Use [key] now.", "Use [key] now."]);
  });

  it("fails over in a chain of one's own", async () => {
    const mock = await startMock();
    const url = await start("own-chain.ts", mock);
    expect(await ask(url, "sse")).toBe("Hello from a.");
    mock.account("a").always(faults.error(errors.rateLimited()));
    expect(await ask(url, "sse")).toBe("Hello from b.");
  });
});
