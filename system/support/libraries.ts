import type { Answer, RequestRecord } from "@turnpike/testkit";
import { CLIENTS, cleanEnvironment, node24, runProgram } from "./programs.js";

export interface LoopResult {
  /** The model's last message. */
  text: string;
  /** One entry for each run of the tool. */
  pagesRead: number[];
}

/** Runs the tool loop of a program in system/clients. Each program lists its modes. */
export async function runLibrary(
  program: "agents" | "pi" | "sdk" | "sdk-retrying",
  { baseUrl, apiKey, mode }: { baseUrl: string; apiKey: string; mode: string },
): Promise<LoopResult> {
  const args = [`${program}.ts`, baseUrl, apiKey, mode];
  return JSON.parse(await runProgram(node24(), args, { cwd: CLIENTS, env: cleanEnvironment() }));
}

/** Plays a model that reasons, speaks and looks up a page, `pages` times, and then quotes every result that it sees. */
export function readsPages(pages: number): (request: RequestRecord) => Answer {
  return ({ context }) => {
    const results = context.filter((item) => item.type === "function_call_output").map((item) => item.output);
    if (results.length >= pages) return { text: results.join(" ") };
    const page = results.length + 1;
    return {
      reasoning: `Page ${page} is next.`,
      text: `Reading page ${page}.`,
      toolCalls: [{ name: "lookup", arguments: `{"page": ${page}}` }],
    };
  };
}
