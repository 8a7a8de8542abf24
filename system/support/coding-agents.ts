import { join } from "node:path";
import { scratchDir } from "../../test/support/index.js";
import { runIsolated } from "./isolated.js";
import { CLIENTS, cleanEnvironment } from "./programs.js";

const CLAUDE = join(CLIENTS, `node_modules/@anthropic-ai/claude-code-linux-${process.arch}/claude`);
const OPENCODE = join(CLIENTS, `node_modules/opencode-linux-${process.arch}/bin/opencode`);

/** Turns off telemetry, updates and downloads, which would otherwise only fail. */
const NO_SIDE_TRAFFIC = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  DISABLE_AUTOUPDATER: "1",
  DISABLE_TELEMETRY: "1",
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  OPENCODE_DISABLE_SHARE: "1",
};

export interface AgentOptions {
  readonly gateway: { readonly origin: string; readonly key: string };
  /** The client's settings, as docs/clients.md has them. They read the key from `TURNPIKE_KEY`. */
  readonly settings: string;
  readonly cwd?: string;
}

/** Runs one `claude -p` with an empty home, after the shell lines in `settings`. Gives the model's last words. */
export async function runClaudeCode({ gateway, settings, cwd = scratchDir() }: AgentOptions): Promise<string> {
  const args = ["-p", "Go.", "--allowedTools", "Bash,Read,Edit,Write,Agent,WebSearch", "--output-format", "json"];
  const command = ["sh", "-ec", `${settings}\nexec "$@"`, "sh", CLAUDE, ...args];
  return JSON.parse(await runIsolated(gateway.origin, command, { cwd, env: environment(gateway.key) })).result;
}

/** Runs one `opencode run` with an empty home, and `settings` as its `opencode.json`. Gives the model's last words. */
export async function runOpencode({ gateway, settings, cwd = scratchDir() }: AgentOptions): Promise<string> {
  const OPENCODE_CONFIG = join(scratchDir({ "opencode.json": settings }), "opencode.json");
  const env = { ...environment(gateway.key), OPENCODE_CONFIG, PWD: cwd };
  const lines = await runIsolated(gateway.origin, [OPENCODE, "run", "--format", "json", "Go."], { cwd, env });
  const events = lines.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
  return events.findLast(({ type }) => type === "text")?.part.text;
}

function environment(key: string): NodeJS.ProcessEnv {
  return { ...cleanEnvironment(), ...NO_SIDE_TRAFFIC, TURNPIKE_KEY: key };
}
