// The yardstick: what one would write first. Each request and each event is parsed, encoded again and written by
// itself. There are no keys, accounts, retries, history or logs.   Usage: relay.js PORT UPSTREAM_URL UPSTREAM_KEY
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { Agent, request } from "undici";
import { WebSocket, WebSocketServer } from "ws";

const [port, upstreamUrl = "", apiKey] = process.argv.slice(2);
const authorization = `Bearer ${apiKey}`;
// Connections outlast the other contenders' runs, so that the relay is not charged for dialling again.
const KEEP_ALIVE_MS = 600_000;
const dispatcher = new Agent({ keepAliveTimeout: KEEP_ALIVE_MS });

function reencode(json: { toString(): string }): string {
  return JSON.stringify(JSON.parse(json.toString()));
}

async function relayCall(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const parts: Buffer[] = [];
  for await (const part of incoming) parts.push(part);
  const headers = { authorization, "content-type": "application/json" };
  const body = reencode(Buffer.concat(parts));
  const reply = await request(upstreamUrl, { method: "POST", headers, body, dispatcher });
  outgoing.writeHead(reply.statusCode, { "content-type": "text/event-stream" });

  const utf8 = new TextDecoder();
  let unfinished = "";
  for await (const bytes of reply.body) {
    const records = `${unfinished}${utf8.decode(bytes, { stream: true })}`.split("\n\n");
    unfinished = records.pop() as string;
    for (const record of records) {
      const event = JSON.parse(record.slice(record.indexOf("{")));
      outgoing.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
  }
  outgoing.end();
}

function relaySocket(downstream: WebSocket): void {
  const upstream = new WebSocket(upstreamUrl.replace("http", "ws"), { headers: { authorization } });
  const hangUp = (): void => {
    upstream.terminate();
    downstream.close(1011);
  };
  downstream.on("close", hangUp).on("error", hangUp);
  upstream.on("close", hangUp).on("error", hangUp);
  upstream.on("message", (event) => downstream.send(reencode(event)));
  downstream.on("message", (frame) => {
    const forward = (): void => upstream.send(reencode(frame));
    if (upstream.readyState === WebSocket.CONNECTING) upstream.once("open", forward);
    else forward();
  });
}

const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) =>
  relayCall(incoming, outgoing).catch(() => outgoing.destroy()),
);
new WebSocketServer({ server }).on("connection", relaySocket);
server.listen({ host: "127.0.0.1", port: Number(port), backlog: 4096 });
