import type { Json } from "turnpike/testkit";
import type { TextSource } from "./text.js";

export const MODEL = "gpt-5.4";
const IMAGE_CHARACTERS = 2 * 2 ** 20;
const TOOL_NAMES = ["exec_command", "apply_patch", "read_file", "search_code", "update_plan", "view_image"];

/** What a coding agent repeats on every turn besides its input. A small request has fewer tools. */
export function agentFields(text: TextSource, requestBytes: number): Json {
  const tools = TOOL_NAMES.slice(0, Math.ceil(requestBytes / 8000)).map((name) => ({
    type: "function",
    name,
    description: text.prose(200),
    parameters: { type: "object", properties: { cmd: { type: "string", description: text.prose(60) } } },
  }));
  return { tools, tool_choice: "auto", reasoning: { effort: "medium" }, include: ["reasoning.encrypted_content"] };
}

/** An agent's transcript of about `bytes` of JSON: a prompt, then reasoning, tool calls and their output. */
export function transcriptOf(text: TextSource, bytes: number): Json[] {
  const items = [message("developer", text.prose(Math.min(bytes / 4, 6000))), message("user", text.prose(120))];
  let left = bytes - jsonBytes(items);
  while (left > 1200) {
    const callId = text.id("call");
    const step = [
      { type: "reasoning", summary: [], encrypted_content: text.base64(300 + text.below(400)) },
      {
        type: "function_call",
        call_id: callId,
        name: "exec_command",
        arguments: JSON.stringify({ cmd: text.code(40) }),
      },
      toolOutput(callId, text.code(Math.min(left - 1200, 100 + text.below(2400)))),
    ];
    items.push(...step);
    left -= jsonBytes(step);
  }
  return items;
}

/** One user message of inline images, `bytes` in all. */
export function imagesOf(text: TextSource, bytes: number): Json[] {
  const content = Array.from({ length: Math.ceil(bytes / IMAGE_CHARACTERS) }, () => ({
    type: "input_image",
    detail: "auto",
    image_url: `data:image/png;base64,${text.base64(IMAGE_CHARACTERS)}`,
  }));
  return [{ type: "message", role: "user", content }];
}

export function message(role: string, text: string): Json {
  return { type: "message", role, content: [{ type: "input_text", text }] };
}

export function toolOutput(callId: string, output: string): Json {
  return { type: "function_call_output", call_id: callId, output };
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}
