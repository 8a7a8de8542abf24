import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";

/** The headers that let a page of a listed origin read a reply. */
export function corsHeaders(origin: string): Record<string, string> {
  return { "access-control-allow-origin": origin, "access-control-expose-headers": "*", vary: "origin" };
}

/** Any header may be sent: only those on the allow-list cross the gateway. */
export function preflightHeaders(origin: string, request: IncomingHttpHeaders): OutgoingHttpHeaders {
  return {
    ...corsHeaders(origin),
    "access-control-allow-methods": "GET, POST, DELETE",
    "access-control-allow-headers": request["access-control-request-headers"] ?? "authorization, content-type",
    "access-control-max-age": "600",
  };
}
