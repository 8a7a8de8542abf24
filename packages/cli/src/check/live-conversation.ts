import { randomInt } from "node:crypto";
import type { Call, Item, TurnFailure } from "@turnpike/core";
import type { Finding } from "./finding.js";
import { describeFailure, hasFailed, type LiveConnection, type Reply } from "./live-connection.js";

const TOOL = {
  type: "function",
  name: "ping",
  description: "Checks the connection.",
  parameters: { type: "object", properties: {}, required: [], additionalProperties: false },
};
/** With room for a reasoning model to think first. */
const MAX_OUTPUT_TOKENS = 1000;

type Verdict = readonly [Finding["result"], string];

/**
 * A tool call and its follow-ups on one transport. Only the first message has the number that the follow-ups ask for,
 * so an answer that has it shows that the model saw the whole conversation.
 */
export class LiveConversation {
  readonly #connection: LiveConnection;
  readonly #number = String(randomInt(100, 1000));
  readonly #opening = userMessage(`Remember the number ${this.#number}. Call the tool ping, and say nothing else.`);
  #settings: Record<string, unknown>;

  constructor(connection: LiveConnection, model: string) {
    this.#connection = connection;
    this.#settings = {
      model,
      instructions: "This is a test of the connection. Be brief.",
      tools: [TOOL],
      include: ["reasoning.encrypted_content"],
      max_output_tokens: MAX_OUTPUT_TOKENS,
      store: false,
    };
  }

  async run(): Promise<Finding[]> {
    const { transport } = this.#connection;
    return Object.entries(await this.#verdicts()).map(([step, [result, detail]]) => ({
      step: `${transport} ${step}`,
      result,
      detail,
    }));
  }

  async #verdicts(): Promise<Record<string, Verdict>> {
    const { transport } = this.#connection;
    const first = await this.#open();
    if (hasFailed(first)) return { turn: ["failed", this.#explain(first)] };
    const { responseId, response } = first.ending;
    if (!responseId) return { turn: ["failed", "The response has no id, so no turn can follow it."] };

    const output = outputOf(first);
    const calls = output.filter(({ type }) => type === "function_call");
    const results = calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: "pong" }));
    const added = [...results, userMessage("Which number did I ask you to remember? Answer in digits.")];
    const isStored = transport === "sse" && response?.get("store") === true;
    const isKept = isStored || transport === "websocket";
    // This one goes first, since a socket keeps only its last response.
    const byId = isKept ? await this.#send({ previous_response_id: responseId, input: added }) : undefined;
    const inFull = await this.#send({ input: [this.#opening, ...output, ...added] });
    return {
      turn: ["ok", `${this.#settings.model} streams an answer to its end.`],
      usage:
        response?.object("usage")?.get("output_tokens") === undefined
          ? ["warning", "None is reported, so tokens and cost will be estimated."]
          : ["ok", "Tokens are reported."],
      "tool call":
        calls.length > 0
          ? ["ok", "A call arrives as a finished item."]
          : ["warning", "The model called no tool. Agents need one that does."],
      "full follow-up": this.#judgeInFull(inFull),
      "follow-up by id": byId
        ? this.#judgeById(byId, inFull)
        : ["skipped", "The upstream stores no responses, so Turnpike sends the whole conversation."],
      ...(isKept && { "lost parent": await this.#tryLostParent(responseId, added) }),
      ...(isStored && { delete: await this.#delete(responseId) }),
    };
  }

  async #open(): Promise<Reply | TurnFailure> {
    const { account, transport } = this.#connection;
    const request = { input: [this.#opening], store: account.stores && transport === "sse" };
    const reply = await this.#send(request);
    if (!(hasFailed(reply) && reply.param?.startsWith("include"))) return reply;
    // A model that does not reason may refuse to be asked for its encrypted reasoning.
    this.#settings = { ...this.#settings, include: undefined };
    return this.#send(request);
  }

  #explain(failure: TurnFailure): string {
    if (failure.reason !== "model_unsupported") return describeFailure(failure);
    return `The account does not serve ${this.#settings.model}. Name a model that it has: --live MODEL.`;
  }

  #judgeInFull(reply: Reply | TurnFailure): Verdict {
    if (hasFailed(reply)) return ["failed", `${describeFailure(reply)} Failover needs such a resend.`];
    return this.#recalls(reply)
      ? ["ok", "A conversation that is sent again whole carries on, as after a failover."]
      : ["warning", "It is accepted, but the model did not repeat what it was told. Try another: --live MODEL."];
  }

  #judgeById(reply: Reply | TurnFailure, inFull: Reply | TurnFailure): Verdict {
    if (hasFailed(reply)) {
      return reply.reason === "lost_parent"
        ? ["warning", "The upstream had lost the response, so follow-ups will take a second send."]
        : ["failed", describeFailure(reply)];
    }
    if (this.#recalls(reply)) return ["ok", "The upstream has the earlier context, so only new items are sent."];
    if (!this.#recalls(inFull)) return ["skipped", "It is accepted, but this model's answers cannot show its context."];
    const fix = this.#connection.transport === "sse" ? "Have clients send store: false." : "Set transport: sse.";
    return ["failed", `The model had lost the earlier context, with no error. ${fix}`];
  }

  /** The id has the upstream's own form, so that it is refused as unknown and not as malformed. */
  async #tryLostParent(knownId: string, input: readonly Item[]): Promise<Verdict> {
    const unknownId = knownId.replace(/.{4}$/, (end) => (end === "0000" ? "1111" : "0000"));
    const reply = await this.#send({ previous_response_id: unknownId, input: input.slice(-1) });
    if (!hasFailed(reply))
      return ["warning", "An unknown response id gets an answer, so lost context would go unnoticed."];
    return reply.reason === "lost_parent"
      ? ["ok", "An unknown response id is refused in words that Turnpike knows, so it can resend."]
      : ["warning", `${describeFailure(reply)} Turnpike does not take that for a lost response, and would not resend.`];
  }

  async #delete(responseId: string): Promise<Verdict> {
    const path = `/responses/${encodeURIComponent(responseId)}`;
    const call: Call = { kind: "delete", method: "DELETE", path, streams: false };
    const reply = await this.#connection.send({}, call);
    return hasFailed(reply)
      ? ["warning", `${describeFailure(reply)} The one response that this check stored is still there.`]
      : ["ok", "The one response that this check stored is deleted."];
  }

  #send(request: Record<string, unknown>): Promise<Reply | TurnFailure> {
    return this.#connection.send({ ...this.#settings, ...request });
  }

  #recalls(reply: Reply | TurnFailure): boolean {
    if (hasFailed(reply)) return false;
    const parts = outputOf(reply).flatMap(({ content }) => (Array.isArray(content) ? content : []));
    return parts.some((part) => String(part?.text).includes(this.#number));
  }
}

export function userMessage(text: string): Item {
  return { type: "message", role: "user", content: [{ type: "input_text", text }] };
}

/** The ChatGPT backend leaves the terminal event's list empty, and some servers have nothing but that list. */
function outputOf({ events, ending }: Reply): readonly Item[] {
  const streamed = events.flatMap((event) =>
    event.type === "response.output_item.done" ? [event.get("item") as Item] : [],
  );
  return streamed.length > 0 ? streamed : (ending.response?.get<Item[]>("output") ?? []);
}
