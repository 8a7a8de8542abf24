import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIPv6, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { promisify } from "node:util";
import type { buildConnector } from "undici";

type Connector = buildConnector.connector;

/**
 * Connects through a CONNECT proxy, with `direct` making the connection to the proxy and any TLS inside the tunnel.
 * A refusal is a connection error with a code such as `PROXY_407`, so that it is never taken for the upstream's answer.
 */
export function throughProxy(proxy: URL, direct: Connector, timeoutMs: number): Connector {
  const connect = promisify(direct) as (options: buildConnector.Options) => Promise<Socket>;
  const { protocol, host, port, username, password } = proxy;
  const toProxy = { protocol, host, port, hostname: proxy.hostname.replace(/^\[|\]$/g, "") };
  const login = Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString("base64");
  const authorization = username || password ? { "proxy-authorization": `Basic ${login}` } : {};

  const openTunnel = async (target: buildConnector.Options): Promise<Socket> => {
    const isSecure = target.protocol === "https:";
    const name = isIPv6(target.hostname) ? `[${target.hostname}]` : target.hostname;
    const path = `${name}:${target.port || (isSecure ? 443 : 80)}`;
    const socket = await connect(toProxy);
    const headers = { host: path, connection: "keep-alive", ...authorization };
    const asking = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
    const timer = setTimeout(() => asking.destroy(proxyError("TIMEOUT")), timeoutMs);
    try {
      const [{ statusCode }] = (await once(asking, "connect")) as [IncomingMessage];
      if (statusCode !== 200) throw proxyError(statusCode);
      return isSecure ? await connect({ ...target, httpSocket: socket }) : socket;
    } catch (error) {
      socket.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  };
  return (target, done) =>
    void openTunnel(target).then(
      (socket) => done(null, socket),
      (error) => done(error, null),
    );
}

function proxyError(answer: number | string | undefined): Error {
  return Object.assign(new Error(`The proxy did not open a tunnel (${answer}).`), { code: `PROXY_${answer}` });
}
