import { unescape as percentDecode } from "node:querystring";
import { type Call, CREATE, refusal } from "@turnpike/core";

/** The prefix is optional, and so is a slash at the end. */
const TARGET = /^(?:\/v1(?:\/codex)?)?(\/[^?]*?)\/?(?:\?(.*))?$/;

/** A response's id is only letters, digits, `_` and `-`, so it cannot lead elsewhere upstream. A model's never goes there. */
const ROUTES: readonly (readonly [path: RegExp, kinds: Partial<Record<string, Call["kind"]>>])[] = [
  [/^\/responses$/, { POST: "create" }],
  [/^\/responses\/compact$/, { POST: "compact" }],
  [/^\/responses\/input_tokens$/, { POST: "input_tokens" }],
  [/^\/models(?:\/(.{1,768}))?$/, { GET: "models" }],
  [/^\/responses\/([\w-]{1,256})$/, { GET: "retrieve", DELETE: "delete" }],
  [/^\/responses\/([\w-]{1,256})\/cancel$/, { POST: "cancel" }],
  [/^\/responses\/([\w-]{1,256})\/input_items$/, { GET: "input_items" }],
];

/** Any other parameter is dropped: some upstreams read a key or an API version from the query. */
const PARAMETERS: Partial<Record<Call["kind"], RegExp>> = {
  models: /^client_version$/,
  retrieve: /^(include(\[\d*\])?|include_obfuscation|starting_after)$/,
  input_items: /^(include(\[\d*\])?|after|before|limit|order)$/,
};

/** @throws TurnFailure: 404, or 405 with the methods that the path takes as its `allow` header. */
export function routeCall(method: string | undefined, url = ""): Call {
  const [, path = "", search] = TARGET.exec(url) ?? [];
  for (const [pattern, kinds] of ROUTES) {
    const match = pattern.exec(path);
    if (!match) continue;
    const kind = kinds[method ?? ""];
    if (kind === "create") return CREATE;
    if (kind === "models" && match[1]) {
      return { kind, method: "GET", path: "/models", streams: false, modelId: percentDecode(match[1]) };
    }
    if (kind) return toCall({ kind, method: method as Call["method"], path, streams: false }, match[1], search);
    const allow = Object.keys(kinds).join(", ");
    throw refusal(405, "method_not_allowed", `This path takes ${allow}.`).with({ headers: { allow } });
  }
  throw refusal(404, "not_found", "There is no such endpoint. The base URL ends in /v1, and turns go to /responses.");
}

/** A URL's path, less its prefix and its query. */
export function pathOf(url = ""): string {
  return TARGET.exec(url)?.[1] ?? "";
}

/** @throws TurnFailure (404) unless the URL takes a WebSocket. */
export function routeUpgrade(url = ""): void {
  if (pathOf(url) === "/responses") return;
  throw refusal(404, "not_found", "There is no WebSocket at this path. Connect to /v1/responses.");
}

function toCall(call: Call, responseId: string | undefined, search: string | undefined): Call {
  const given = new URLSearchParams(search);
  const query = new URLSearchParams([...given].filter(([name]) => PARAMETERS[call.kind]?.test(name)));
  const streams = call.kind === "retrieve" && given.get("stream")?.toLowerCase() === "true";
  if (streams) query.set("stream", "true");
  const path = query.size > 0 ? `${call.path}?${query}` : call.path;
  return { ...call, path, streams, ...(responseId && { responseId }) };
}
