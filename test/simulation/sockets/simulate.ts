import { type Account, CREATE, DEFAULT_LIMITS, DEFAULT_TIMEOUTS, Flow } from "@turnpike/core";
import { SocketCache, sendOverWebSocket } from "@turnpike/transport-ws";
import { Connections } from "../../../packages/endpoints/src/limits/connections.js";
import type { Outbox } from "../../../packages/endpoints/src/outbox.js";
import { Lanes } from "../../../packages/endpoints/src/socket/lanes.js";
import { defaultPipeline } from "../../../packages/server/src/default-pipeline.js";
import { createPipelineState } from "../../../packages/server/src/pipeline-state.js";
import { simulatedStores } from "../stores.js";
import { ClientLane } from "./client-lane.js";
import { Network } from "./network.js";
import type { PeerPlan, SocketSchedule } from "./schedule.js";
import { type Message, SocketWorld } from "./world.js";

/** The first is sent without a `stream_id`. */
const LANE_NAMES = ["w", "x", "y"] as const;
/** Longer than any lane takes, and shorter than the timeouts that would end a turn that hangs. */
const ALL_ENDED_MS = 25_000;

/** Plays one client's socket against the real endpoint, pipeline and transport. @throws Error for a broken promise. */
export async function simulateSockets(schedule: SocketSchedule): Promise<SocketWorld> {
  const world = new SocketWorld(schedule);
  const { clock } = world;
  const settled = (): void => {
    if (world.violation) throw new Error(world.violation);
  };
  await clock.run(schedule.seed, ALL_ENDED_MS + 1000, () => start(world), settled);
  if (clock.pending("timeout") + clock.pending("interval") > 0) world.broke(5, "a timer outlived every turn");
  settled();
  return world;
}

function start(world: SocketWorld): void {
  const { clock, schedule } = world;
  const logger = { info: () => {}, warn: () => {}, error: (facts: object) => world.broke(5, JSON.stringify(facts)) };
  const state = createPipelineState({ stores: simulatedStores(clock, 0, () => {}), logger });
  state.close();
  const [network, sockets] = [new Network(world), new SocketCache()];
  const settings = { timeouts: DEFAULT_TIMEOUTS, limits: DEFAULT_LIMITS };
  const websocket = sendOverWebSocket({ ...settings, sockets, agentFor: () => undefined, dial: network.dial });
  const accounts = schedule.accounts.map(accountOf);
  const handler = defaultPipeline({ ...settings, state, accounts, transports: { websocket, sse: network.sse } });
  const client = { id: "laptop", maxConcurrent: schedule.maxConcurrent };
  const connections = new Connections({ handler, authenticate: () => client, logger });

  let isConnected = true;
  const overTheWire = (arrive: () => void): void =>
    clock.after(schedule.clientLatencyMs, () => isConnected && arrive());
  const outbox = outboxTo((event) =>
    overTheWire(() => {
      world.trace("client gets", event);
      clientLanes.get(event.stream_id ?? LANE_NAMES[0])?.see(event);
    }),
  );
  const lanes = new Lanes({ connections, call: CREATE, client, headers: {}, connectionId: "socket" }, outbox, () => {});
  const clientLanes = new Map<string, ClientLane>();
  for (const [index, plans] of schedule.lanes.entries()) {
    const name = LANE_NAMES[index] as string;
    const send = (frame: Message): void => {
      const bytes = Buffer.from(JSON.stringify({ ...frame, stream_id: index > 0 ? name : undefined }));
      world.trace("client sends", frame);
      overTheWire(() => lanes.receive(bytes, 0));
    };
    clientLanes.set(name, new ClientLane(world, name, plans, send));
  }
  for (const lane of clientLanes.values()) lane.goOn();

  if (schedule.disconnectAtMs !== undefined) {
    clock.after(schedule.disconnectAtMs, () => {
      isConnected = false;
      lanes.stop();
    });
  }
  clock.after(ALL_ENDED_MS, () => {
    if (isConnected) for (const lane of clientLanes.values()) lane.checkAllEnded();
    sockets.close();
    const held = {
      "an upstream connection": network.openConnections,
      "a running turn": connections.runningTurns + Number(!lanes.idle),
      "a request's bytes": connections.inFlightBytes,
      "a reservation": state.reservations.runningTurns(client.id),
      "an account's slot": state.pool.status().reduce((sum, { inFlight }) => sum + inFlight, 0),
    };
    for (const [what, count] of Object.entries(held)) if (count !== 0) world.broke(5, `${what} was not released`);
  });
}

function accountOf({ transport, maxConcurrent }: PeerPlan, index: number): Account {
  return {
    id: `account${index}`,
    kind: "openai",
    route: { key: String(index), baseUrl: "http://upstream.invalid" },
    priority: index,
    transport,
    maxConcurrent,
    disabled: false,
    stores: false,
    zstd: false,
    credentials: async () => ({ headers: {}, fingerprint: "key" }),
    renew: async () => false,
    prepare: (request) => request,
  };
}

/** Every message here is one frame, whose first piece is its header. */
function outboxTo(deliver: (event: Message) => void): Outbox {
  const pieces: Buffer[] = [];
  const send = (): void => deliver(JSON.parse(String(Buffer.concat(pieces.splice(0).slice(1)))));
  return { flow: new Flow(), add: (piece: Buffer) => void pieces.push(piece), send } as Outbox;
}
