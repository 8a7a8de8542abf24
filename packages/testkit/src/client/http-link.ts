import * as http from "node:http";
import * as https from "node:https";
import { createParser } from "eventsource-parser";
import { parseObject } from "../json.js";
import { errorInBody, isRaw, type Link, type Payload, parseEvent, type Target } from "./link.js";
import { type RunningTurn, TurnCollector } from "./running-turn.js";

/** A client that POSTs each turn, on kept-alive connections. */
export function openHttpLink({ url, headers, ca }: Target, stream: boolean): Link {
  const protocol = url.startsWith("https:") ? https : http;
  const agent = new protocol.Agent({ keepAlive: true, ca });

  const start = (body: Payload, turnHeaders?: Record<string, string>): RunningTurn => {
    const allHeaders = { "content-type": "application/json", ...headers, ...turnHeaders };
    const request = protocol.request(url, { method: "POST", agent, headers: allHeaders });
    let response: http.IncomingMessage | undefined;
    let paused = false;
    const collector = new TurnCollector({
      pause: () => {
        paused = true;
        response?.pause();
      },
      resume: () => {
        paused = false;
        response?.resume();
      },
      abort: () => request.destroy(),
    });
    request.on("response", (reply) => {
      response = reply;
      collectReply(reply, collector);
      if (paused) reply.pause();
    });
    request.on("error", ({ message }) => {
      if (!response) collector.end({ status: 0, headers: {}, error: { code: "connection_closed", message } });
    });
    request.end(isRaw(body) ? body : JSON.stringify(stream ? { stream, ...body } : body));
    return collector.turn;
  };

  const needsSocket = (): never => {
    throw new Error('Only a client connected with via: "websocket" can send or await frames.');
  };
  return { start, send: needsSocket, listen: needsSocket, close: () => agent.destroy() };
}

/** Reads to the end of the body, not just to the terminal event, so that a second terminal event shows. */
function collectReply(reply: http.IncomingMessage, collector: TurnCollector): void {
  const { statusCode: status = 0, headers } = reply;
  const isStream = headers["content-type"]?.startsWith("text/event-stream");
  const parser = createParser({ onEvent: ({ data }) => collector.add(parseEvent(data)) });
  let body = "";
  reply.setEncoding("utf8").on("data", (chunk: string) => {
    if (isStream) parser.feed(chunk);
    else body += chunk;
  });
  reply.on("close", () => {
    if (status >= 400) return collector.end({ status, headers, error: errorInBody(body) });
    const response = parseObject(body);
    if (response) {
      const ending = ["failed", "incomplete"].includes(response.status) ? response.status : "completed";
      collector.add({ type: `response.${ending}`, response });
    }
    collector.end({ status, headers });
  });
}
