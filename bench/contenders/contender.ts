import type { MockSettings, Upstream } from "../processes/mock.js";
import type { Rig } from "../rig/rig.js";
import type { Endpoint, Traffic } from "../traffic.js";

export interface Gateway extends Endpoint {
  readonly pid: number;
}

/** Something that stands between the load and the mock. */
export interface Contender {
  readonly name: string;
  /** Another project's gateway. If it fails a row, that is its result, and the benchmark goes on. */
  readonly isRival?: boolean;
  /** Why it cannot do this work, if that is known without trying. */
  cannot?(traffic: Traffic, mock: MockSettings): string | undefined;
  needsTls?(traffic: Traffic): boolean;
  start(rig: Rig, upstream: Upstream, traffic: Traffic): Promise<Gateway>;
}

export function endpointAt(port: number, key: string | undefined): Endpoint {
  return { url: `http://127.0.0.1:${port}/v1/responses`, headers: { authorization: `Bearer ${key}` } };
}

/** The mock itself, with no gateway. */
export function straightTo({ baseUrl, apiKeys }: Upstream): Endpoint {
  return { url: `${baseUrl}/responses`, headers: { authorization: `Bearer ${apiKeys[0]}` } };
}
