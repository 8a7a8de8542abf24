import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono, type HonoRequest } from "hono";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { getMimeType } from "hono/utils/mime";
import { type ApiSources, apiRoutes } from "./api-routes.js";
import { type KeySources, keyRoutes } from "./key-routes.js";

const SELF = ["'self'"];
const NONE = ["'none'"];

/** Serves the page to anyone, since it holds no data, and the API to the admin key alone. */
export function adminApp(
  isAdminKey: (key: string) => boolean,
  sources: ApiSources & { readonly keys?: KeySources },
): (request: IncomingMessage, response: ServerResponse) => Promise<void> {
  const app = new Hono({ getPath: ({ url }) => new URL(url).pathname.replace(/^.*?(?=\/admin(\/|$))/, "") });
  app.use(
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        imgSrc: SELF,
        connectSrc: SELF,
        baseUri: NONE,
        formAction: NONE,
        frameAncestors: NONE,
      },
      xFrameOptions: "DENY",
      // It would bind the operator's whole domain, which is not the gateway's to decide.
      strictTransportSecurity: false,
    }),
    (context, next) => {
      context.header("cache-control", "no-store");
      return next();
    },
  );

  app.use("/admin/api/*", (context, next) => {
    if (isFromAnotherOrigin(context.req)) {
      throw new HTTPException(403, { message: "The admin API does not answer pages of another origin." });
    }
    const key = /^Bearer +(.+)$/i.exec(context.req.header("authorization") ?? "")?.[1];
    if (key !== undefined && isAdminKey(key)) return next();
    context.header("www-authenticate", "Bearer");
    throw new HTTPException(401, {
      message: "Send the admin key as `Authorization: Bearer`. A client key is not one.",
    });
  });
  app.route("/admin/api", apiRoutes(sources));
  if (sources.keys) app.route("/admin/api/keys", keyRoutes(sources.keys));

  // The page's URLs are relative, so that it works under any prefix. They need the trailing slash.
  app.get("/admin", (context) => context.redirect("admin/"));
  app.get("/admin/:file", servePage);
  app.get("/admin/", servePage);

  app.notFound((context) => context.json({ error: { message: "There is no such admin route." } }, 404));
  app.onError((error, context) =>
    error instanceof HTTPException
      ? context.json({ error: { message: error.message } }, error.status)
      : context.json({ error: { message: `The gateway failed with an unexpected ${error.name}.` } }, 500),
  );
  // By default the adapter would replace the host's global `Request` and `Response`.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

async function servePage(context: Context): Promise<Response> {
  const file = context.req.param("file") ?? "index.html";
  const { assets } = await import("@turnpike/dashboard");
  const text = assets.get(file);
  if (text === undefined) return context.notFound();
  return context.body(text, 200, { "content-type": getMimeType(file) ?? "text/plain" });
}

function isFromAnotherOrigin(request: HonoRequest): boolean {
  // The browser's own word comes first, because a reverse proxy may have rewritten `Host`.
  const site = request.header("sec-fetch-site");
  if (site !== undefined) return site !== "same-origin" && site !== "none";
  const origin = request.header("origin");
  return origin !== undefined && URL.parse(origin)?.host !== request.header("host");
}
