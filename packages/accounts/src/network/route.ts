import { BlockList, isIP } from "node:net";
import type { Route } from "@turnpike/core";
import { SettingError } from "../setting-error.js";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface RouteOptions {
  /** The account's own setting. It goes before the environment, `NO_PROXY` included. */
  readonly proxy: string | undefined;
  readonly ca: string | undefined;
  readonly env: Environment;
}

export function routeTo(url: string, { proxy: setting, ca, env }: RouteOptions): Route {
  const target = new URL(url);
  const baseUrl = target.href.replace(/\/+$/, "");
  const proxy = setting === undefined ? proxyFromEnvironment(target, env) : parseProxy(setting, "proxy");
  return { key: proxy ? `${baseUrl} via ${proxy.origin}` : baseUrl, baseUrl, proxy: proxy?.href, ca };
}

function proxyFromEnvironment(target: URL, env: Environment): URL | undefined {
  const read = (name: string): string | undefined => env[name.toLowerCase()]?.trim() || env[name]?.trim();
  const name = target.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const proxy = read(name);
  const exemptions =
    read("NO_PROXY")
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  return proxy && !exemptions.some((entry) => exempts(entry, target)) ? parseProxy(proxy, name) : undefined;
}

function parseProxy(text: string, source: string): URL | undefined {
  if (text === "none") return undefined;
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  // The value is not quoted, because it may hold a password.
  throw new SettingError(`${source} is not an http or https proxy. Write it as http://user:password@host:port.`);
}

/** An entry is `*`, a domain with its subdomains, an address or a CIDR range. A domain or address may have a port. */
function exempts(entry: string, target: URL): boolean {
  if (entry === "*") return true;
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== (target.port || (target.protocol === "https:" ? "443" : "80"))) return false;
  const host = target.hostname.replace(/^\[|[\].]$/g, "");
  const [pattern = "", bits] = name.replace(/^\*?\.|[[\]]|\.$/g, "").split("/");
  if (!isIP(host)) return host === pattern || host.endsWith(`.${pattern}`);

  const [family, width] = isIP(host) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const prefix = bits ? Number.parseInt(bits, 10) : width;
  if (isIP(pattern) !== isIP(host) || !(prefix >= 0 && prefix <= width)) return false;
  const range = new BlockList();
  range.addSubnet(pattern, prefix, family);
  return range.check(host, family);
}
