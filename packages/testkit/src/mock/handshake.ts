import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { WebSocketServer } from "ws";
import type { MockAccount } from "./account.js";
import { Connection } from "./connection.js";
import type { Directory } from "./directory.js";
import { errorBody, type HeaderMap, type MockError } from "./errors.js";
import type { HandshakeRecord } from "./records.js";
import { SocketSession } from "./socket-session.js";
import { resetConnection } from "./wire.js";

const EXTENSIONS = "Sec-WebSocket-Extensions: ";

/** An upgrade that has not been answered yet, as a fault sees it. */
export interface Upgrade {
  refuse(error: MockError): void;
  reset(): void;
  answerExtension(answer: string): void;
}

export async function handleUpgrade(
  directory: Directory,
  request: IncomingMessage,
  socket: Socket,
  head: Buffer,
): Promise<void> {
  socket.on("error", () => socket.destroy());
  const { headers, url: path = "" } = request;
  const { account, error } = directory.authenticate(headers);
  const deflateOffered = headers["sec-websocket-extensions"]?.includes("permessage-deflate") ?? false;
  const record: HandshakeRecord = { account: account?.id, path, headers, deflateOffered, deflateAgreed: false };
  directory.record("handshakes", account, record);

  let forcedExtension: string | undefined;
  const upgrade: Upgrade = {
    refuse: (refusal) => {
      record.status = refusal.status;
      socket.resume().end(refusalText(refusal));
    },
    reset: () => resetConnection(socket),
    answerExtension: (answer) => {
      if (deflateOffered) forcedExtension = answer;
    },
  };
  if (!/\/responses(\?|$)/.test(path)) return upgrade.refuse({ status: 404 });
  if (error || !account) return upgrade.refuse(error as MockError);
  if (account.flavor.lacks.includes("websocket")) return upgrade.refuse(account.flavor.noSuchEndpoint(`GET ${path}`));
  for (const fault of account.script.take("handshake", record)) {
    await fault.run(upgrade);
    if (!socket.writable) return;
  }

  let extension: string | undefined;
  const perMessageDeflate = account.settings.deflate && !forcedExtension;
  const server = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: 0, perMessageDeflate });
  server.on("headers", (lines) => {
    extension = lines.find((line) => line.startsWith(EXTENSIONS));
    if (forcedExtension) lines.push(EXTENSIONS + forcedExtension);
    lines.push(...headerLines(account.settings.headers));
  });
  server.handleUpgrade(request, socket, head, (ws) => {
    record.status = 101;
    record.deflateAgreed = extension !== undefined;
    const connection = new Connection(++directory.socketCount, account, ws, socket, extension);
    const session = new SocketSession(directory, account, connection, record);
    const forget = track(directory, account, connection);
    ws.on("message", (data) => session.receive(data as Buffer));
    ws.on("close", () => {
      forget();
      session.cancelAll();
    });
  });
}

function track(directory: Directory, account: MockAccount, connection: Connection): () => void {
  const lists = [directory.all.live, account.live];
  directory.record("sockets", account, connection);
  for (const live of lists) live.add(connection);
  return () => {
    for (const live of lists) live.delete(connection);
  };
}

function headerLines(headers: HeaderMap): string[] {
  return Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
}

function refusalText(error: MockError): string {
  const body = errorBody(error);
  const length = String(Buffer.byteLength(body));
  const headers = {
    "content-type": "application/json",
    "content-length": length,
    connection: "close",
    ...error.headers,
  };
  return [`HTTP/1.1 ${error.status} ${STATUS_CODES[error.status]}`, ...headerLines(headers), "", body].join("\r\n");
}
