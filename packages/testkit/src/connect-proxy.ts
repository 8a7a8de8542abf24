import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { listenOnLoopback } from "./loopback-server.js";

export interface ConnectProxyOptions {
  /** `user:password`. When set, a CONNECT without these Basic credentials gets 407. */
  auth?: string;
  /** Default: a free port. Give a stopped proxy's port to bring it back. */
  port?: number;
}

export interface ConnectProxy {
  /** Without credentials, such as `http://127.0.0.1:4000`. */
  readonly url: string;
  readonly port: number;
  /** Every CONNECT so far: its `host:port` and the status it got. */
  readonly tunnels: { target: string; status: number }[];
  /** Stops the proxy and cuts its tunnels. */
  close(): Promise<void>;
}

/** Starts an HTTP CONNECT proxy on 127.0.0.1. It tunnels to 127.0.0.1 and localhost only; other targets get 403. */
export async function startConnectProxy({ auth, port }: ConnectProxyOptions = {}): Promise<ConnectProxy> {
  const tunnels: ConnectProxy["tunnels"] = [];
  const server = createServer((_request, response) => response.writeHead(405, { allow: "CONNECT" }).end());
  server.on("connect", ({ url: target = "", headers }, client, head) => {
    const refuse = (status: number, extraHeader = ""): void => {
      tunnels.push({ target, status });
      client.end(`HTTP/1.1 ${status} Refused\r\n${extraHeader}content-length: 0\r\nconnection: close\r\n\r\n`);
    };
    client.on("error", () => client.destroy());
    if (auth && headers["proxy-authorization"] !== `Basic ${Buffer.from(auth).toString("base64")}`) {
      return refuse(407, "proxy-authenticate: Basic\r\n");
    }
    const targetPort = Number(/^(?:127\.0\.0\.1|localhost):(\d+)$/.exec(target)?.[1]);
    if (!(targetPort <= 65_535)) return refuse(403);

    const onUnreachable = (): void => refuse(502);
    const upstream = connect({ port: targetPort, host: "127.0.0.1", noDelay: true }, () => {
      upstream.off("error", onUnreachable);
      tunnels.push({ target, status: 200 });
      client.write("HTTP/1.1 200 Connection established\r\n\r\n");
      upstream.write(head);
      pipeline(client, upstream, client, () => upstream.destroy());
    });
    upstream.once("error", onUnreachable);
  });
  const listening = await listenOnLoopback(server, port);
  return { ...listening, url: `http://127.0.0.1:${listening.port}`, tunnels };
}
