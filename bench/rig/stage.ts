import type { Contender, Gateway } from "../contenders/contender.js";
import type { Clients, Stint, Tally } from "../load/clients.js";
import type { Mock, MockSettings, Upstream } from "../processes/mock.js";
import type { Endpoint, Traffic } from "../traffic.js";
import { cpuMs } from "./proc.js";
import type { Remote } from "./remote.js";
import type { Rig } from "./rig.js";

/** A mock, a contender in front of it, and clients that are connected to that. */
export interface Stage {
  readonly upstream: Upstream;
  readonly gateway: Gateway;
  readonly load: Remote<Clients>;
  /** Replaces the clients, and the mock's answer. */
  recast(traffic: Traffic): Promise<void>;
  /**
   * Runs the clients. `cpuMs` is all that the gateway has used since the last `play` ended, so that work which it puts
   * off, such as writing usage rows or collecting garbage, is charged too.
   */
  play(stint: Stint): Promise<Tally & { cpuMs: number }>;
}

export async function setStage(
  rig: Rig,
  contender: Contender,
  traffic: Traffic,
  settings: MockSettings = {},
): Promise<Stage> {
  const mock = rig.helper<Mock>("mock");
  const upstream = await mock.start({ tls: contender.needsTls?.(traffic), ...settings });
  const gateway = await contender.start(rig, upstream, traffic);
  const load = rig.helper<Clients>("load");
  let chargedMs = 0;
  const stage: Stage = {
    upstream,
    gateway,
    load,
    async recast(next) {
      await mock.answerWith(next.answer);
      await load.connect(gateway, next);
    },
    async play(stint) {
      const tally = await load.run(stint);
      const beforeMs = chargedMs;
      chargedMs = cpuMs(gateway.pid);
      return { ...tally, cpuMs: chargedMs - beforeMs };
    },
  };
  await stage.recast(traffic);
  return stage;
}

/** More clients, in a process of their own. */
export async function connectLoad(rig: Rig, endpoint: Endpoint, traffic: Traffic): Promise<Remote<Clients>> {
  const load = rig.helper<Clients>("load");
  await load.connect(endpoint, traffic);
  return load;
}
