import { once } from "node:events";
import { type Json, TEST_CA } from "turnpike/testkit";
import { WebSocket } from "ws";
import type { Endpoint, Traffic } from "../traffic.js";
import type { Connection } from "./connection.js";
import type { Check } from "./turn-check.js";

const LANE = Buffer.from('"stream_id":"');

interface Running {
  check: Check;
  resolve(response: Json): void;
  reject(error: Error): void;
}

export async function connectSocket({ url, headers }: Endpoint, { lanes, compress }: Traffic): Promise<Connection> {
  const socket = new WebSocket(url.replace("http", "ws"), {
    headers,
    ca: TEST_CA,
    perMessageDeflate: compress === true,
    skipUTF8Validation: true,
  });
  const running = new Map<string, Running>();
  let broken: Error | undefined;
  const fail = (error: Error): void => {
    broken ??= error;
    for (const turn of running.values()) turn.reject(broken);
  };

  socket.on("error", fail).on("close", (code) => fail(new Error(`The socket closed with ${code}.`)));
  socket.on("message", (bytes: Buffer) => {
    try {
      const lane = lanes ? laneOf(bytes) : "";
      const turn = running.get(lane);
      if (!turn) throw new Error(`An event came outside its turn: ${bytes.toString("utf8", 0, 200)}`);
      const response = turn.check.take(bytes);
      if (!response) return;
      running.delete(lane);
      turn.resolve(response);
    } catch (error) {
      fail(error as Error);
    }
  });
  await once(socket, "open");

  return {
    send: (body, check, lane) =>
      new Promise((resolve, reject) => {
        if (broken) throw broken;
        running.set(lanes ? lane : "", { check, resolve, reject });
        socket.send(body, { binary: false });
      }),
    close: () => socket.terminate(),
  };
}

function laneOf(bytes: Buffer): string {
  const start = bytes.lastIndexOf(LANE) + LANE.length;
  return bytes.toString("latin1", start, bytes.indexOf('"', start));
}
