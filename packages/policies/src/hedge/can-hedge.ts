import { elementsIn, type RoutedTurn, type TurnRequest } from "@turnpike/core";

/** The tools that the client runs. Any other kind may act upstream, where a second send would act twice. */
const CLIENT_TOOL = /^(function|custom|local_shell|apply_patch|computer|computer_use_preview)$/;

interface Tool {
  readonly type?: string;
  readonly tools?: unknown;
  readonly execution?: string;
  readonly environment?: { readonly type?: string } | null;
}

/** Whether an attempt may be raced: a second send repeats nothing upstream, and another account can take it. */
export function canHedge({ request, continuation, placement, canMove }: RoutedTurn): boolean {
  if (continuation?.isPinned() || placement?.waitFor !== undefined || canMove?.() === false) return false;
  // A `conversation` gets the turn's items added to it, and a stored `prompt` can bring tools of its own.
  if (request.isBackground || request.isPrewarm || request.get("conversation") || request.get("prompt")) return false;
  return areClientTools(request.get("tools")) && toolsInInput(request).every(areClientTools);
}

function areClientTools(tools: unknown): boolean {
  return Array.isArray(tools) ? tools.every(isClientTool) : tools === undefined || tools === null;
}

function isClientTool(tool: Tool | null): boolean {
  if (tool?.type === "namespace") return areClientTools(tool.tools);
  if (tool?.type === "tool_search") return tool.execution === "client";
  if (tool?.type === "shell") return tool.environment?.type === "local";
  return CLIENT_TOOL.test(tool?.type ?? "");
}

/** Codex's lite requests, and the results of a tool search, list their tools in input items. */
function toolsInInput(request: TurnRequest): unknown[] {
  return request
    .inputParts()
    .filter((part) => part.includes('"tools"'))
    .flatMap((part) => [...elementsIn(part)].filter((item) => item.includes('"tools"')))
    .map((item) => JSON.parse(String(item))?.tools);
}
