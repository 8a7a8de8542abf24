import { once } from "node:events";
import type { AddressInfo, Socket } from "node:net";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";

export interface ScriptedPeer {
  send(...events: object[]): void;
  ping(): void;
  close(code: number): void;
  readonly tcp: Socket;
}

/** An upstream whose every frame the test writes, for orders of events that the mock never makes. Returns its base URL. */
export async function scriptedSocket(
  onFrame: (frame: Record<string, unknown>, peer: ScriptedPeer) => void,
): Promise<string> {
  const server = new WebSocketServer({ port: 0, host: "127.0.0.1" });
  server.on("connection", (ws, { socket }) => {
    const peer: ScriptedPeer = {
      send: (...events) => {
        for (const event of events) ws.send(JSON.stringify(event));
      },
      ping: () => ws.ping(),
      close: (code) => ws.close(code),
      tcp: socket,
    };
    ws.on("error", () => {}).on("message", (bytes) => onFrame(JSON.parse(String(bytes)), peer));
  });
  await once(server, "listening");
  onTestFinished(() => {
    for (const ws of server.clients) ws.terminate();
    server.close();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
}
