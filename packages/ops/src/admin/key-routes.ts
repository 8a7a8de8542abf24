import { type KeyControl, KeyError, type ListedKey, type Stores } from "@turnpike/core";
import { type Context, Hono } from "hono";

const MAX_BODY_BYTES = 64 * 1024;
const DEFAULT_PAGE = 100;
const MAX_PAGE = 1000;
const LIST_PARAMETERS = ["search", "limit", "offset"];

export interface KeySources {
  /** Under the config that is in effect. */
  readonly control: () => KeyControl;
  readonly usageOf: (key: ListedKey) => object;
  readonly stores: Pick<Stores, "saveNow">;
}

/** `/keys` of the admin API. */
export function keyRoutes({ control, usageOf, stores }: KeySources): Hono {
  const withUsage = (key: ListedKey): object => (key.role === "client" ? { ...key, usage: usageOf(key) } : key);

  /** The answer waits for the disk and Redis, so that a crash cannot undo a change that was confirmed. */
  async function save(): Promise<{ warning?: string }> {
    const { onDisk = true, shared = true } = (await stores.saveNow?.()) ?? {};
    if (!shared) return { warning: "Redis is down. Other replicas get this change when it is back." };
    return onDisk ? {} : { warning: "The state database is failing, so a restart may undo this change." };
  }

  const routes = new Hono();
  routes.onError((error, context) => {
    if (!(error instanceof KeyError)) throw error;
    return context.json({ error: { message: error.message, field: error.field } }, error.status);
  });

  routes.get("/", (context) => {
    // A script that passes `?team=x` must not take every key for that team's.
    const unknown = Object.keys(context.req.query()).find((name) => !LIST_PARAMETERS.includes(name));
    if (unknown !== undefined) {
      throw new KeyError(400, `${unknown} is not a known parameter. Use: ${LIST_PARAMETERS.join(", ")}.`, unknown);
    }
    const { keys, total } = control().page({
      search: context.req.query("search") ?? "",
      offset: wholeNumber(context, "offset", 0, Number.MAX_SAFE_INTEGER) ?? 0,
      limit: wholeNumber(context, "limit", 1, MAX_PAGE) ?? DEFAULT_PAGE,
    });
    return context.json({ keys: keys.map(withUsage), total });
  });

  routes.post("/", async (context) => {
    const settings = await readObject(context);
    const created = control().create(settings);
    return context.json({ ...withUsage(created), ...(await save()) }, 201);
  });

  routes.get("/:fingerprint", (context) => context.json(withUsage(control().get(context.req.param("fingerprint")))));

  routes.patch("/:fingerprint", async (context) => {
    const changes = await readObject(context);
    const updated = control().update(context.req.param("fingerprint"), changes);
    return context.json({ ...withUsage(updated), ...(await save()) });
  });

  routes.delete("/:fingerprint", async (context) => {
    const revoked = control().revoke(context.req.param("fingerprint"));
    return context.json({ revoked: revoked.fingerprint, ...(await save()) });
  });

  return routes;
}

async function readObject(context: Context): Promise<object> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of context.req.raw.body ?? []) {
    length += chunk.length;
    if (length > MAX_BODY_BYTES) throw new KeyError(413, `The body is over ${MAX_BODY_BYTES} bytes.`);
    chunks.push(chunk);
  }
  try {
    // The copy fails for nesting that is too deep to be checked.
    const body: unknown = structuredClone(JSON.parse(new TextDecoder().decode(Buffer.concat(chunks))));
    if (typeof body === "object" && body && !Array.isArray(body)) return body;
  } catch {
    // The parser's message would quote the body.
  }
  throw new KeyError(400, 'The body must be a JSON object, such as {"id": "laptop", "tokensPerDay": "5M"}.');
}

function wholeNumber(context: Context, name: string, least: number, most: number): number | undefined {
  const text = context.req.query(name);
  if (!text) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new KeyError(400, `${name} must be a whole number from ${least} to ${most}.`, name);
}
