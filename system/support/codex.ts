import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Answer, Json, RequestRecord } from "@turnpike/testkit";
import { scratchDir } from "../../test/support/index.js";
import { CLIENTS, cleanEnvironment, runProgram } from "./programs.js";

const CODEX = join(CLIENTS, "node_modules/@openai/codex/bin/codex.js");
const STEP_LOG = "steps.log";

/** Turns off all that Codex would send to a host other than its provider. */
const NO_SIDE_TRAFFIC = [
  "check_for_update_on_startup=false",
  "analytics.enabled=false",
  "feedback.enabled=false",
  'otel.metrics_exporter="none"',
  "features.plugins=false",
  "features.apps=false",
];

export interface CodexOptions {
  /** The text of `config.toml`. See `codexConfig`. */
  config: string;
  env: Record<string, string>;
  /** Default: Codex's own. */
  model?: string;
  /** Default: an empty folder. */
  cwd?: string;
}

export interface CodexRun {
  /** The model's last message. */
  text: string | undefined;
  /** What Codex reported of errors, retries and falling back to HTTP. */
  complaints: string[];
  /** One entry for each command of `runsCommands` that really ran. */
  stepsRun: number[];
}

/** Points Codex at `baseUrl`, over WebSocket unless `provider`, more keys of its provider table, says otherwise. */
export function codexConfig(baseUrl: string, apiKey: string, provider: Json = {}): CodexOptions {
  const table = {
    name: "turnpike",
    base_url: baseUrl,
    env_key: "TURNPIKE_KEY",
    supports_websockets: true,
    ...provider,
  };
  const lines = Object.entries(table).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  return {
    config: ['model_provider = "turnpike"', "[model_providers.turnpike]", ...lines].join("\n"),
    env: { TURNPIKE_KEY: apiKey },
  };
}

/** Runs one `codex exec` with an empty home. Rejects if its turn fails. */
export async function runCodex({ config, env, model, cwd = scratchDir() }: CodexOptions): Promise<CodexRun> {
  if (!/^model_provider = /m.test(config) || !config.includes('base_url = "http://127.0.0.1:')) {
    throw new Error(`Codex must be pointed at 127.0.0.1, but its config is:\n${config}`);
  }
  const CODEX_HOME = scratchDir({ "config.toml": config });
  const args = [CODEX, "exec", "--json", "--skip-git-repo-check", "--sandbox", "workspace-write"];
  args.push(
    ...NO_SIDE_TRAFFIC.flatMap((setting) => ["--config", setting]),
    ...(model ? ["--model", model] : []),
    "Go.",
  );
  const output = await runProgram(process.execPath, args, { cwd, env: { ...cleanEnvironment(), CODEX_HOME, ...env } });

  const events: Json[] = output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const reports = events.map((event) => event.item ?? event);
  return {
    text: reports.findLast((report) => report.type === "agent_message")?.text,
    complaints: reports.filter((report) => report.type === "error").map((report) => report.message),
    stepsRun: stepsRunIn(cwd),
  };
}

/** One entry for each command of `runsCommands` that really ran in this folder. */
export function stepsRunIn(cwd: string): number[] {
  const log = join(cwd, STEP_LOG);
  return existsSync(log) ? readFileSync(log, "utf8").trim().split("\n").map(Number) : [];
}

/** How many tool results the model sees. */
export function stepsDone({ context }: RequestRecord): number {
  return context.filter((item) => item.type === "function_call_output").length;
}

/**
 * Plays a model that runs `steps` shell commands, one a request, each of which leaves its number in a file. It counts
 * the results that it sees, so a lost one makes a command run twice.
 */
export function runsCommands(steps: number): (request: RequestRecord) => Answer {
  return (request) => {
    const step = stepsDone(request) + 1;
    if (step > steps) return { text: "All done." };
    return {
      reasoning: `Step ${step} is next.`,
      text: `Running step ${step}.`,
      toolCalls: [{ name: "exec_command", arguments: { cmd: `echo ${step} >> ${STEP_LOG}`, login: false } }],
    };
  };
}
