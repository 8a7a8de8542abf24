import type { IncomingHttpHeaders } from "node:http";
import { text } from "node:stream/consumers";
import { WebSocket } from "ws";
import type { Json } from "../json.js";
import { errorInBody, isRaw, type Link, type Payload, parseEvent, type Target } from "./link.js";
import { isTerminal, type RunningTurn, TurnCollector } from "./running-turn.js";

interface Lane {
  turns: TurnCollector[];
  unclaimed: Json[];
}

/** A client on one WebSocket. It never reconnects: once the socket is refused or closed, every turn reports that. */
export async function openSocketLink({ url, headers, ca }: Target, perMessageDeflate: boolean): Promise<Link> {
  const ws = new WebSocket(url, { headers, ca, perMessageDeflate, maxPayload: 0 });
  const closed = new Promise<number>((resolve) => ws.on("close", resolve));
  const socket = { status: 0, headers: {} as IncomingHttpHeaders, closed, events: [] as Json[], pingsReceived: 0 };
  const lanes = new Map<string | undefined, Lane>();
  let refusal: Json | undefined;

  const laneNamed = (name: string | undefined): Lane => {
    const lane = lanes.get(name) ?? { turns: [], unclaimed: [] };
    lanes.set(name, lane);
    return lane;
  };

  const deliver = (lane: Lane, event: Json): void => {
    const [turn] = lane.turns;
    if (turn) turn.add(event);
    else lane.unclaimed.push(event);
    if (!turn || !isTerminal(event)) return;
    lane.turns.shift();
    turn.end({ status: event.status ?? 200, headers: { ...socket.headers, ...event.headers } });
  };

  const endUnfinished = (closeCode: number): void => {
    const status = socket.status === 101 ? 200 : socket.status;
    for (const turn of [...lanes.values()].flatMap((lane) => lane.turns.splice(0))) {
      turn.end({ status, headers: socket.headers, error: refusal, closeCode });
    }
  };

  const listen = (name?: string): RunningTurn => {
    const collector = new TurnCollector({
      pause: () => ws.pause(),
      resume: () => ws.resume(),
      abort: () => ws.terminate(),
    });
    const lane = laneNamed(name);
    lane.turns.push(collector);
    for (const event of lane.unclaimed.splice(0)) deliver(lane, event);
    if (ws.readyState === WebSocket.CLOSED) closed.then(endUnfinished);
    return collector.turn;
  };

  const send = (frame: Payload): void => ws.send(isRaw(frame) ? frame : JSON.stringify(frame), { binary: false });

  const start = (body: Payload): RunningTurn => {
    send(isRaw(body) ? body : { type: "response.create", ...body });
    return listen(isRaw(body) ? undefined : body.stream_id);
  };

  ws.on("message", (data) => {
    const event = parseEvent(data as Buffer);
    socket.events.push(event);
    // An error about `stream_id` itself may come without it.
    const stray = event.type === "error" && event.stream_id === undefined && laneNamed(undefined).turns.length === 0;
    const waiting = stray ? [...lanes.values()].findLast((lane) => lane.turns[0]?.turn.events.length === 0) : undefined;
    deliver(waiting ?? laneNamed(event.stream_id), event);
  });
  ws.on("ping", () => socket.pingsReceived++);
  ws.on("error", ({ message }) => {
    refusal ??= { code: "connection_closed", message };
  });
  ws.on("upgrade", (reply) => Object.assign(socket, { status: 101, headers: reply.headers }));
  ws.on("unexpected-response", async (_request, reply) => {
    Object.assign(socket, { status: reply.statusCode, headers: reply.headers });
    refusal = errorInBody(await text(reply).catch(String));
    ws.terminate();
  });
  closed.then(endUnfinished);

  await Promise.race([closed, new Promise((resolve) => ws.once("open", resolve))]);
  return { start, send, listen, close: () => ws.terminate(), socket };
}
