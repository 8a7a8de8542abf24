import { ADMIN_KEY, type GatewayAccess } from "./gateway-access.js";

/** Calls `/admin/api/keys` plus `path`. A body that is not text is sent as JSON. */
export async function callKeys(gateway: GatewayAccess, method: string, path = "", body?: unknown) {
  const response = await gateway.fetch(`/admin/api/keys${path}`, {
    method,
    headers: { authorization: `Bearer ${ADMIN_KEY}` },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  return { status: response.status, ...((await response.json()) as object) };
}

/** The status of one turn with this key. */
export async function statusWith(gateway: GatewayAccess, key: string, model = "small"): Promise<number> {
  const body = JSON.stringify({ model, input: "hi", store: false });
  const response = await gateway.fetch("/v1/responses", {
    method: "POST",
    body,
    headers: { authorization: `Bearer ${key}` },
  });
  await response.arrayBuffer();
  return response.status;
}
