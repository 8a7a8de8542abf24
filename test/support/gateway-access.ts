import { type ClientOptions, connectClient, type TestClient, type Via } from "@turnpike/testkit";
import { onTestFinished } from "vitest";

export const CLIENT_KEY = "tp-test-client-key";
export const ADMIN_KEY = "tp-test-admin-key";

/** The ways to call a gateway, in this process or another. */
export interface GatewayAccess {
  /** Such as `http://127.0.0.1:4000`. */
  readonly origin: string;
  /** The origin with `/v1`. */
  readonly url: string;
  readonly key: string;
  /** A client that is closed when the test ends. */
  connect(options?: Partial<ClientOptions>): Promise<TestClient>;
  /** Fetches a path such as `/v1/models`, with the client key unless the headers give another `authorization`. */
  fetch(path: string, init?: Omit<RequestInit, "headers"> & { headers?: Record<string, string> }): Promise<Response>;
}

export function accessTo(origin: string, key: string, via: Via): GatewayAccess {
  const url = `${origin}/v1`;
  return {
    origin,
    url,
    key,
    connect: async (options) => {
      const client = await connectClient({ url, key, via, ...options });
      onTestFinished(() => client.close());
      return client;
    },
    fetch: (path, init) =>
      fetch(origin + path, { ...init, headers: { authorization: `Bearer ${key}`, ...init?.headers } }),
  };
}
