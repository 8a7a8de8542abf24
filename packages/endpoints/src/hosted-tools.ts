import type { TurnEvent } from "@turnpike/core";

/** Items for which the upstream runs nothing: its own words, and calls that it leaves to the client. */
const RUNS_NOTHING: ReadonlySet<unknown> = new Set([
  "message",
  "reasoning",
  "compaction",
  "function_call",
  "custom_tool_call",
  "local_shell_call",
  "computer_call",
  "apply_patch_call",
  "mcp_list_tools",
  "mcp_approval_request",
]);

/** Whether the event shows a tool that the upstream runs itself, such as an MCP call. An unknown item may be one. */
export function showsHostedTool(event: TurnEvent): boolean {
  if (event.type !== "response.output_item.added" && event.type !== "response.output_item.done") return false;
  return !RUNS_NOTHING.has(event.fields.object("item")?.get("type"));
}
