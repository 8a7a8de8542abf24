import type { Json } from "turnpike/testkit";
import { freePort } from "../../system/support/free-port.js";
import { relay } from "../contenders/relay.js";
import { CLIENT, turnpike, type Variation } from "../contenders/turnpike.js";
import type { MockSettings } from "../processes/mock.js";
import { findProgram } from "../rig/find-program.js";
import { type Rig, scriptOf } from "../rig/rig.js";
import { setStage } from "../rig/stage.js";
import { KB, MIB, type Traffic } from "../traffic.js";
import type { Arm, Conditions, Row } from "./row.js";

const BASE: Traffic = { via: "websocket", clients: 8, requestBytes: 3 * KB, answer: { deltas: 10 } };
const SSE = { via: "sse" } as const;

/** A way to use Turnpike, as its differences from `BASE` on the default config. */
interface Use extends Variation {
  readonly name: string;
  readonly traffic?: Partial<Traffic>;
  readonly mock?: MockSettings;
  readonly isRelay?: boolean;
  readonly cannot?: string;
}

type Sizes = Record<string, Partial<Traffic>>;

const SIZES: Sizes = { small: {}, large: { requestBytes: 700 * KB, answer: { deltas: 300 } } };
const EVENT_SIZES: Sizes = {
  small: { clients: 1, answer: { deltas: 10, imageBytes: MIB / 4 } },
  large: { clients: 1, answer: { deltas: 10, imageBytes: 8 * MIB } },
};
const ON_SOCKET: Use = { name: "WebSocket on both sides" };
const ON_SSE: Use = { name: "SSE on both sides", traffic: SSE };

/** The section has many rows, so each size gets a share of the time that a core row has. */
function armOf(use: Use, sizes: Sizes, { seconds, warmUpSeconds, profileDir }: Conditions): Arm {
  return {
    name: use.name,
    cannot: use.cannot,
    async prepare(rig) {
      const base = { ...BASE, ...use.traffic };
      const stage = await setStage(rig, use.isRelay ? relay : turnpike(profileDir, use), base, use.mock);
      const play = async (secondsEach: number): Promise<number[]> => {
        const figures = [];
        for (const size of Object.values(sizes)) {
          await stage.recast({ ...base, ...size });
          // Dialling, and the first turn of a conversation, are not what is compared.
          await stage.play({ turns: 1 });
          const { cpuMs, turns } = await stage.play({ seconds: secondsEach });
          figures.push(cpuMs / turns);
        }
        return figures;
      };
      await play(warmUpSeconds / 2);
      return () => play(seconds / 4);
    },
  };
}

function row(id: string, title: string, baseline: Use, feature: Omit<Use, "name">, sizes = SIZES): Row {
  return {
    id,
    section: "wide",
    title,
    figures: Object.keys(sizes).map((size) => ({ unit: `CPU ms a turn, ${size}` })),
    arms: (conditions) => [baseline, { name: title, ...feature }].map((use) => armOf(use, sizes, conditions)),
  };
}

function manyKeys(): Json {
  const others = Array.from({ length: 9999 }, (_, index) => ({ id: `c${index}`, key: `${CLIENT.key}-${index}` }));
  return { clients: [...others, CLIENT] };
}

function tenPolicies(): Json {
  return { plugins: Array.from({ length: 10 }, () => ({ module: scriptOf("policy") })) };
}

export const redisServer = findProgram("redis-server");

export async function withRedis(rig: Rig): Promise<Json> {
  const port = await freePort();
  const settings = ["--port", `${port}`, "--bind", "127.0.0.1", "--save", "", "--dir", rig.dir];
  await rig.serve({ command: [redisServer as string, ...settings], on: "others" }, port);
  return { redis: `redis://127.0.0.1:${port}` };
}

export const FEATURE_ROWS: Row[] = [
  row("bridge-ws-sse", "WebSocket client, SSE upstream", ON_SOCKET, { transport: "sse" }),
  row("bridge-sse-ws", "SSE client, WebSocket upstream", ON_SSE, { traffic: SSE, transport: "websocket" }),
  row("non-streaming", "Non-streaming calls", ON_SSE, { traffic: { via: "json" } }),
  row("zstd", "zstd request bodies", ON_SSE, { traffic: { ...SSE, compress: true } }),
  row("deflate-client", "Deflate from the client", ON_SOCKET, { traffic: { compress: true } }),
  row("deflate-upstream", "Deflate with the upstream", ON_SOCKET, { mock: { deflate: true } }),
  row("stored-ws", "`store` omitted, WebSocket", ON_SOCKET, { traffic: { omitStore: true } }),
  row("stored-sse", "`store` omitted, SSE", ON_SSE, { traffic: { ...SSE, omitStore: true } }),
  row("lanes", "Eight lanes on one socket", { name: "eight sockets" }, { traffic: { lanes: true } }),
  row(
    "rebuilt",
    "A rebuilt conversation",
    { name: "the client resends it", transport: "sse" },
    { transport: "sse", traffic: { style: "fork" } },
  ),
  row("event-ws", "An 8 MiB event, WebSocket", { name: "the relay", isRelay: true }, {}, EVENT_SIZES),
  row(
    "event-sse",
    "An 8 MiB event, SSE",
    { name: "the relay", isRelay: true, traffic: SSE },
    { traffic: SSE },
    EVENT_SIZES,
  ),
  // A session stays on its account, so only new sessions make the pool choose.
  row(
    "accounts",
    "1,000 accounts, each turn a new session",
    { name: "two accounts", traffic: { ...SSE, style: "strangers" } },
    { traffic: { ...SSE, style: "strangers" }, mock: { accounts: 1000 } },
  ),
  row("keys", "10,000 client keys", ON_SSE, { traffic: SSE, config: manyKeys }),
  row("policies", "Ten user policies", ON_SOCKET, { config: tenPolicies }),
  row(
    "redis",
    "Redis on, `store` omitted",
    { name: "no Redis", traffic: { omitStore: true } },
    { traffic: { omitStore: true }, config: withRedis, cannot: redisServer ? undefined : "redis-server is absent" },
  ),
];
