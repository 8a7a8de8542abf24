import { unescape as percentDecode } from "node:querystring";
import { type Call, type CallKind, ROUTES, refusal } from "@turnpike/core";

/** The prefix is optional, and so is a slash at the end. */
const TARGET = /^(?:\/v1(?:\/codex)?)?(\/[^?]*?)\/?(?:\?(.*))?$/;
const KINDS = Object.keys(ROUTES) as CallKind[];

/** @throws TurnFailure: 404, or 405 with the methods that the path takes as its `allow` header. */
export function routeCall(method: string | undefined, url = ""): Call {
  const [, path = "", search] = TARGET.exec(url) ?? [];
  const first = KINDS.find((kind) => ROUTES[kind].path.test(path));
  if (!first) {
    throw refusal(404, "not_found", "There is no such endpoint. The base URL ends in /v1, and turns go to /responses.");
  }
  if (ROUTES[first].method === method) return toCall(first, path, search);
  // Only rows with the same pattern: "compact" would also pass for the id of a response.
  const kinds = KINDS.filter((kind) => ROUTES[kind].path.source === ROUTES[first].path.source);
  const kind = kinds.find((other) => ROUTES[other].method === method);
  if (kind) return toCall(kind, path, search);
  const allow = kinds.map((other) => ROUTES[other].method).join(", ");
  throw refusal(405, "method_not_allowed", `This path takes ${allow}.`).with({ headers: { allow } });
}

/** A URL's path, less its prefix and its query. */
export function pathOf(url = ""): string {
  return TARGET.exec(url)?.[1] ?? "";
}

/** The call of each turn on a WebSocket at this URL. @throws TurnFailure (404) unless it takes one. */
export function routeUpgrade(url = ""): Call {
  if (pathOf(url) === "/responses") return routeCall("POST", url);
  throw refusal(404, "not_found", "There is no WebSocket at this path. Connect to /v1/responses.");
}

function toCall(kind: CallKind, path: string, search: string | undefined): Call {
  const route = ROUTES[kind];
  const { method } = route;
  const id = route.path.exec(path)?.[1];
  if (kind === "models" && id) return { kind, method, path: "/models", streams: false, modelId: percentDecode(id) };
  const call = { kind, method, path, streams: kind === "create", ...(id && { responseId: id }) };
  if (!search) return call;
  const given = new URLSearchParams(search);
  const query = new URLSearchParams([...given].filter(([name]) => route.query?.test(name)));
  const isStreamedAgain = kind === "retrieve" && given.get("stream")?.toLowerCase() === "true";
  if (isStreamedAgain) query.set("stream", "true");
  return { ...call, path: query.size > 0 ? `${path}?${query}` : path, streams: call.streams || isStreamedAgain };
}
