import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";

export interface Relay {
  /** The URL given, with the relay's port. */
  url: string;
  connections: number;
}

/** Counts a client's connections on their way to `target`. Codex opens a new socket for each retry, and hides the first. */
export async function startRelay(target: string): Promise<Relay> {
  const url = new URL(target);
  const port = Number(url.port);
  const relay = { url: "", connections: 0 };
  const server = createServer((client) => {
    relay.connections++;
    // Codex ends by dropping its connection, so an error here says nothing.
    pipeline(client, connect(port, "127.0.0.1"), client, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  url.port = String((server.address() as AddressInfo).port);
  relay.url = url.href;
  return relay;
}
