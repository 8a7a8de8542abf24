import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { Encoder } from "@toondepauw/node-zstd";
import { type Json, TEST_CA } from "turnpike/testkit";
import { Client } from "undici";
import type { Endpoint, Traffic } from "../traffic.js";
import type { Connection } from "./connection.js";
import type { Check } from "./turn-check.js";

const EVENT_END = Buffer.from("\n\n");
const NEWLINE = 0x0a;
const OPEN_BRACE = 0x7b;
const DIALECT_PATHS = { chat: "/v1/chat/completions", messages: "/v1/messages" };

export function connectHttp(endpoint: Endpoint, { via, compress, dialect }: Traffic): Connection {
  const { origin, pathname, search } = new URL(endpoint.url);
  const path = dialect ? DIALECT_PATHS[dialect] : pathname + search;
  const client = new Client(origin, { connect: { ca: TEST_CA }, keepAliveTimeout: 600_000 });
  const zstd = compress ? new Encoder(3) : undefined;
  const headers = {
    ...endpoint.headers,
    "content-type": "application/json",
    ...(zstd && { "content-encoding": "zstd" }),
  };
  return {
    async send(body, check) {
      const reply = await client.request({ method: "POST", path, headers, body: zstd?.encodeSync(body) ?? body });
      if (reply.statusCode !== 200) throw new Error(`HTTP ${reply.statusCode}: ${await reply.body.text()}`);
      return via === "json" ? check.takeResponse((await reply.body.json()) as Json) : readEvents(reply.body, check);
    },
    close: () => void client.destroy(),
  };
}

async function readEvents(stream: Readable, check: Check): Promise<Json> {
  let response: Json | undefined;
  let unfinished: Buffer[] = [];
  stream.on("data", (chunk: Buffer) => {
    unfinished.push(chunk);
    // Joining at every chunk would copy a large event over and over.
    if (!chunk.includes(NEWLINE)) return;
    const bytes = unfinished.length > 1 ? Buffer.concat(unfinished) : chunk;
    let start = 0;
    try {
      for (let end = bytes.indexOf(EVENT_END); end >= 0; end = bytes.indexOf(EVENT_END, start)) {
        const json = bytes.indexOf(OPEN_BRACE, start);
        // Some gateways end with `data: [DONE]`, which is no event.
        if (json >= 0 && json < end) response = check.take(bytes.subarray(json, end));
        start = end + EVENT_END.length;
      }
    } catch (error) {
      stream.destroy(error as Error);
    }
    unfinished = start < bytes.length ? [bytes.subarray(start)] : [];
  });
  await finished(stream);
  if (!response) throw new Error("The stream did not end with its last event.");
  return response;
}
