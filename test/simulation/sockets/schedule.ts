import fc from "fast-check";
import { type Drawn, oneOf, record, sometimes } from "../draw.js";

const control = record({
  kind: oneOf("steer", "inject", "interrupt", "interrupt"),
  /** Counted from the response's first event, or from the last before its ending. */
  afterEvents: oneOf(1, 4),
  delayMs: oneOf(0, 0, 0, 1, 5, 10, 20, 40, 100),
});

const create = record({
  /** A `pipelined` create is sent at once, without waiting for the one before it on its lane. */
  move: oneOf("followUp", "followUp", "fresh", "pipelined"),
  paceMs: oneOf(5, 0, 5, 20, 20, 50),
  /** An upstream that is owed a tool's output keeps a steer for the follow-up, and starts no successor. */
  callsTool: oneOf(false, false, true),
  /** A bad request meets every send, and the others only the first. `at` counts the events, and goes on into a successor. */
  fault: sometimes(record({ kind: oneOf("reset", "serverError", "badRequest"), at: oneOf(0, 0, 1, 2, 4, 5, 7) }), 4),
  controls: fc.oneof(fc.array(control, { maxLength: 3 }), fc.array(control, { minLength: 1, maxLength: 1 })),
});

const account = record({
  transport: oneOf("websocket", "websocket", "websocket", "websocket", "sse"),
  maxConcurrent: oneOf(64, 64, 1),
  /** `cut` ends a steered response early. An `unknown` frame gets an error that names nothing. */
  steer: oneOf("cut", "finish", "fail", "unknown"),
  inject: oneOf("take", "unknown"),
  interrupt: oneOf("obey", "unknown"),
  /** Whether it gives that error for any frame that comes after its response has ended, too. */
  refusesLateFrames: fc.boolean(),
  /** Often longer than the pace of events, so that frames cross an ending on the wire. */
  latencyMs: oneOf(0, 5, 10, 20, 20),
});

/** One client's WebSocket with up to three lanes, through the real endpoint, pipeline and WebSocket transport. */
export const socketSchedules = record({
  seed: fc.nat(),
  clientLatencyMs: oneOf(0, 0, 0, 1, 5, 20),
  /** The limit of the client's key. */
  maxConcurrent: oneOf(64, 64, 1),
  disconnectAtMs: sometimes(oneOf(5, 20, 40, 70, 150, 300), 6),
  accounts: fc.array(account, { minLength: 1, maxLength: 2 }),
  lanes: fc.array(fc.array(create, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 }),
});

export type SocketSchedule = Drawn<typeof socketSchedules>;
export type PeerPlan = Drawn<typeof account>;
export type CreatePlan = Drawn<typeof create>;
export type ControlPlan = Drawn<typeof control>;
