import { setTimeout as sleep } from "node:timers/promises";
import { connectClient, type Json, type TestClient, type TurnResult, type Via } from "turnpike/testkit";
import { MODEL } from "../data/requests.js";
import { TextSource } from "../data/text.js";
import { expose } from "../rig/remote.js";
import type { Endpoint } from "../traffic.js";

/** The others are running their tools. */
const TURNS_AT_ONCE = 32;
const BUSY_PAUSE_MS = 100;
/** The mock reports this many input tokens for each item that its model was shown. */
const TOKENS_PER_ITEM = 10;

interface Agent {
  readonly name: string;
  readonly stepBytes: number;
  client: TestClient | undefined;
  /** The items so far, each followed by a comma. */
  readonly transcript: Buffer[];
  items: number;
  parentId: string | undefined;
}

/** Agents with long histories. Over HTTP each resends everything, and on a socket it names its last response. */
export class Agents {
  #agents: Agent[] = [];
  #endpoint!: Endpoint;
  #via!: Via;
  /** Every agent reads from this one text, so the load holds little. */
  #text!: Buffer;

  /** What a step adds is spread evenly over the agents, from the least to the most. */
  start(endpoint: Endpoint, via: Via, count: number, [leastBytes, mostBytes]: readonly [number, number]): void {
    this.#endpoint = endpoint;
    this.#via = via;
    this.#text = Buffer.from(new TextSource("agents").prose(mostBytes).replace(/[^\w .,]/g, " "));
    this.#agents = Array.from({ length: count }, (_, index) => ({
      name: `agent-${index}`,
      stepBytes: leastBytes + Math.floor(((mostBytes - leastBytes) * ((index * 37) % count)) / count),
      client: undefined,
      transcript: [],
      items: 0,
      parentId: undefined,
    }));
  }

  /** Every agent takes one turn. Returns how many of them reached the upstream as deltas. */
  async step(): Promise<number> {
    const waiting = this.#agents.values();
    let deltas = 0;
    const work = async (): Promise<void> => {
      for (const agent of waiting) if ((await this.#takeTurn(agent)).previous_response_id) deltas++;
    };
    await Promise.all(Array.from({ length: TURNS_AT_ONCE }, work));
    return deltas;
  }

  async #takeTurn(agent: Agent): Promise<Json> {
    const isChain = this.#via === "websocket";
    const fields = { type: "response.create", model: MODEL, stream: true, store: false, prompt_cache_key: agent.name };
    const head = JSON.stringify({ ...fields, previous_response_id: isChain ? agent.parentId : undefined }).slice(0, -1);
    const item = [
      Buffer.from('{"role":"user","content":"'),
      this.#text.subarray(0, agent.stepBytes),
      Buffer.from('"}'),
    ];
    const input = [...(isChain ? [] : agent.transcript), ...item];
    const { terminal, error } = await this.#send(
      agent,
      Buffer.concat([Buffer.from(`${head},"input":[`), ...input, Buffer.from("]}")]),
    );
    if (error) throw new Error(`A turn failed: ${JSON.stringify(error)}`);
    const response: Json = terminal?.response;
    const shown = response.usage.input_tokens / TOKENS_PER_ITEM;
    if (shown !== agent.items + 1) throw new Error(`The model was shown ${shown} of ${agent.items + 1} items.`);
    agent.transcript.push(...item, Buffer.from(`,${JSON.stringify(response.output).slice(1, -1)},`));
    agent.items += 1 + response.output.length;
    agent.parentId = response.id;
    return response;
  }

  /** Like a real client, it comes back when the gateway is busy. */
  async #send(agent: Agent, body: Buffer): Promise<TurnResult> {
    for (;;) {
      agent.client ??= await connectClient({ ...this.#endpoint, via: this.#via });
      const result = await agent.client.turn(body);
      if (result.error?.code !== "gateway_busy") return result;
      agent.client.close();
      agent.client = undefined;
      await sleep(BUSY_PAUSE_MS);
    }
  }
}

expose(new Agents());
