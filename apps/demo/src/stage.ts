import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { AccountOptions } from "@turnpike/config";
import { createGateway, type GatewayOptions } from "@turnpike/server";
import { type ClientOptions, connectClient, type MockAccount, type TestClient } from "@turnpike/testkit";

export interface Stage {
  readonly origin: string;
  readonly adminKey: string;
  connect(clientId: string, options: Omit<ClientOptions, "url" | "key">): Promise<TestClient>;
  close(): Promise<void>;
}

export interface StageOptions extends Omit<GatewayOptions, "clients"> {
  readonly clients: readonly { readonly id: string; readonly team?: string }[];
}

export function accountOn({ id, baseUrl, apiKey }: MockAccount, priority: number): AccountOptions {
  return { id, kind: "openai", baseUrl, apiKey, priority };
}

/** Starts a gateway on a free loopback port, with new keys and its state in memory. */
export async function openStage(options: StageOptions): Promise<Stage> {
  const adminKey = `tp-demo-${randomUUID()}`;
  const clients = options.clients.map((client) => ({ ...client, key: `tp-demo-${randomUUID()}` }));
  // An empty environment keeps the machine's proxy out of the way to the mock.
  const gateway = createGateway({ ...options, clients, admin: { key: adminKey }, log: { level: "silent" }, env: {} });
  const server = createServer(gateway.handleRequest).on("upgrade", gateway.handleUpgrade);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    adminKey,
    connect: (clientId, how) =>
      connectClient({ ...how, url: `${origin}/v1`, key: clients.find(({ id }) => id === clientId)?.key }),
    close: async () => {
      await gateway.close({ drainMs: 0 });
      server.close().closeAllConnections();
    },
  };
}
