import { createServer } from "node:http";
import { DEFAULT_LIMITS, DEFAULT_TIMEOUTS, TurnEvent, TurnFailure } from "@turnpike/core";
import { connectClient, waitFor } from "@turnpike/testkit";
import { Observable, of } from "rxjs";
import { expect, onTestFinished } from "vitest";
import { createEndpoints } from "../src/endpoints.js";

export const MIB = 1024 * 1024;
export const event = (type, fields = {}) => TurnEvent.of({ type, ...fields });
export const created = (id = "resp_1") => event("response.created", { response: { id, output: [] } });
export const delta = (text) => event("response.output_text.delta", { delta: text });
export const completed = (id = "resp_1") => event("response.completed", { response: { id, output: [] } });
export const answer = () => of(created(), delta("hi"), completed());
export const types = (events) => events.map(({ type }) => type);
export const overloaded = () =>
  new TurnFailure({ blame: "upstream", phase: "response", reason: "overloaded", message: "Busy." });

/** Endpoints on a loopback port. Without a handler, the test drives each turn through `call(n)`. Any key but "bad" is a client's id. */
export async function serve(handler?, { timeouts = {}, limits = {}, origins = [] } = {}) {
  const calls = [];
  const logs = [];
  const log = (fields, message) => logs.push({ ...fields, message });
  const settings = {
    timeouts: { ...DEFAULT_TIMEOUTS, ...timeouts },
    limits: { ...DEFAULT_LIMITS, ...limits },
    origins,
  };
  const endpoints = createEndpoints({
    handler: (turn) => {
      const call = { turn, left: false, emit: undefined, out: undefined };
      calls.push(call);
      if (handler) return handler(turn);
      return new Observable((out) => {
        Object.assign(call, { out, emit: (...events) => events.map((each) => out.next(each)) });
        return () => Object.assign(call, { left: true });
      });
    },
    authenticate: async ({ headers }) => {
      const id = headers.authorization?.slice(7) ?? "bad";
      if (id !== "bad") return { id };
      throw new TurnFailure({
        blame: "client",
        phase: "admission",
        status: 401,
        code: "invalid_api_key",
        message: "No.",
      });
    },
    settings: () => settings,
    logger: { info: log, warn: log, error: log },
  });
  const server = createServer(endpoints.handleRequest).on("upgrade", endpoints.handleUpgrade);
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  const origin = `http://127.0.0.1:${port}`;
  // Every test also shows that nothing is held once its clients are gone.
  onTestFinished(async () => {
    server.close();
    for (const socket of sockets) socket.destroy();
    await expect
      .poll(endpoints.stats, { timeout: 10_000 })
      .toEqual({ connections: 0, runningTurns: 0, inFlightBytes: 0 });
  });
  return {
    endpoints,
    settings,
    calls,
    logs,
    port,
    url: `${origin}/v1`,
    call: (index = 0) => waitFor(() => calls[index]),
    connect: (via, options = {}) => connectClient({ url: `${origin}/v1`, key: "a", via, ...options }),
    fetch: (path, init = {}) =>
      fetch(origin + path, { ...init, headers: { authorization: "Bearer a", ...init.headers } }),
  };
}
