import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { transcript, userMessage } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { startGateway } from "../support/index.js";

const say = (text, parent?) => ({ store: false, previous_response_id: parent?.responseId, input: [userMessage(text)] });

/** A compatible service that numbers the responses of each socket from r1, which the mock never does. */
async function startCountingUpstream() {
  const server = new WebSocketServer({ port: 0, host: "127.0.0.1" });
  await once(server, "listening");
  const killSockets = () => {
    for (const socket of server.clients) socket.terminate();
  };
  onTestFinished(() => {
    killSockets();
    server.close();
  });
  const upstream = { seen: [] as string[], failingKey: "", killSockets };
  server.on("connection", (socket, { headers }) => {
    let [count, context] = [0, []];
    socket.on("message", (data) => {
      if (headers.authorization === `Bearer ${upstream.failingKey}`)
        return socket.send('{"type":"error","status":500}');
      const { previous_response_id, input } = JSON.parse(String(data));
      context = previous_response_id === `r${count}` ? context.concat(input) : input;
      upstream.seen = transcript(context);
      socket.send(JSON.stringify({ type: "response.completed", response: { id: `r${++count}` } }));
    });
  });
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { upstream, account: (id) => ({ id, baseUrl, apiKey: id }) };
}

describe("an upstream whose response ids repeat", () => {
  it("does not mix two conversations of one client", async () => {
    const { upstream, account } = await startCountingUpstream();
    const { connect } = await startGateway({ accounts: [account("a")] });
    const [left, right] = [await connect(), await connect()];
    const [leftFirst, rightFirst] = [await left.turn(say("left 1")), await right.turn(say("right 1"))];
    const leftSecond = await left.turn(say("left 2", leftFirst));
    await right.turn(say("right 2", rightFirst));
    upstream.killSockets();
    await left.turn(say("left 3", leftSecond));
    expect(upstream.seen).toEqual(["user: left 1", "user: left 2", "user: left 3"]);
  });

  it("does not guess which of two conversations a new session means", async () => {
    const { account } = await startCountingUpstream();
    const { connect } = await startGateway({ accounts: [account("a")] });
    const first = await (await connect()).turn(say("left"));
    await (await connect()).turn(say("right"));
    const { events } = await (await connect()).turn(say("more", first));
    expect(events).toMatchObject([{ error: { code: "previous_response_not_found" } }]);
  });

  it("does not take one account's response for another's", async () => {
    const { upstream, account } = await startCountingUpstream();
    const { connect, reload } = await startGateway({ accounts: [account("a"), account("b")] });
    const client = await connect();
    const first = await client.turn(say("1"));
    await reload({ accounts: [{ ...account("a"), disabled: true }, account("b")] });
    const second = await client.turn(say("2", first));
    await reload({});
    upstream.failingKey = "b";
    await client.turn(say("3", second));
    expect(upstream.seen).toEqual(["user: 1", "user: 2", "user: 3"]);
  });
});
