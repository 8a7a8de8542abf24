// The gateway inside a Fastify app, under a prefix, for callers who hold a token from the company's SSO.
import type { FastifyInstance } from "fastify";
import { type AccountOptions, createGateway } from "turnpike";

export interface MountOptions {
  /** Such as `/llm`. Clients then use `/llm/v1` as their base URL. */
  readonly prefix: string;
  readonly accounts: readonly AccountOptions[];
  /** Your SSO's own check. `exp` is in Unix seconds, as in a JWT. */
  readonly verifyToken: (token: string) => Promise<{ sub: string; exp: number } | undefined>;
}

export function mountTurnpike(app: FastifyInstance, { prefix, accounts, verifyToken }: MountOptions): void {
  const gateway = createGateway({
    accounts,
    logger: app.log,
    authenticate: async ({ key }) => {
      const claims = key === undefined ? undefined : await verifyToken(key);
      return claims && { id: claims.sub, expiresAt: claims.exp * 1000 };
    },
  });

  app.all(`${prefix}/v1/*`, {
    // Taking over in the first hook leaves the body unread, so Fastify's parser and its 1 MiB limit do not apply.
    onRequest: async (request, reply) => {
      reply.hijack();
      request.raw.url = request.url.slice(prefix.length);
      gateway.handleRequest(request.raw, reply.raw);
    },
    handler: () => {},
  });

  // Upgrades never reach Fastify's router.
  app.server.on("upgrade", (request, socket, head) => {
    if (!request.url?.startsWith(`${prefix}/v1/`)) return void socket.destroy();
    // Any other offer, such as h2c, comes back to the router as a plain request, and needs its prefix there.
    if (request.headers.upgrade?.toLowerCase() === "websocket") request.url = request.url.slice(prefix.length);
    gateway.handleUpgrade(request, socket, head);
  });

  app.addHook("preClose", () => gateway.close());
}
