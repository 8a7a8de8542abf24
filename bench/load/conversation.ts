import type { Json } from "turnpike/testkit";
import { agentFields, imagesOf, jsonBytes, MODEL, message, toolOutput, transcriptOf } from "../data/requests.js";
import { TextSource } from "../data/text.js";
import type { Traffic } from "../traffic.js";

/** JSON escapes and multi-byte characters make generated code this much longer on the wire. */
export const CODE_BYTES_PER_CHARACTER = 1.19;

/** One client's requests. The transcript is serialised once, so that a turn costs the load little. */
export class Conversation {
  readonly #traffic: Traffic;
  readonly #name: string;
  readonly #text: TextSource;
  readonly #fields: Json;
  /** The items so far, each followed by a comma. */
  readonly #transcript: Buffer[] = [];
  #items = 0;
  #turns = 0;
  #parentId: string | undefined;
  #callId: string | undefined;
  #newest: Json = {};

  constructor(traffic: Traffic, name: string) {
    const { via, requestBytes, model = MODEL } = traffic;
    this.#traffic = traffic;
    this.#name = name;
    this.#text = new TextSource(name);
    this.#fields = {
      type: via === "websocket" ? "response.create" : undefined,
      model,
      stream: via !== "json",
      store: traffic.omitStore ? undefined : false,
      stream_id: traffic.lanes ? name : undefined,
      ...agentFields(this.#text, requestBytes),
    };
    this.#append((traffic.images ? imagesOf : transcriptOf)(this.#text, requestBytes - jsonBytes(this.#fields)));
  }

  next(): { body: Buffer; contextItems: number } {
    const { style, growthBytes = 0 } = this.#traffic;
    this.#turns++;
    this.#newest = this.#callId
      ? toolOutput(this.#callId, this.#text.code(growthBytes / CODE_BYTES_PER_CHARACTER))
      : message("user", this.#text.prose(80));
    const session = style === "strangers" ? `${this.#name}-${this.#turns}` : this.#name;
    const fields = { ...this.#fields, prompt_cache_key: session, previous_response_id: this.#parentId };
    const body = Buffer.concat([
      Buffer.from(`${JSON.stringify(fields).slice(0, -1)},"input":[`),
      ...(this.#parentId ? [] : this.#transcript),
      Buffer.from(`${JSON.stringify(this.#newest)}]}`),
    ]);
    return { body, contextItems: this.#items + 1 };
  }

  hear({ id, output }: Json): void {
    const { style } = this.#traffic;
    if (style === "toolLoop") {
      this.#append([this.#newest, ...output]);
      this.#callId = output.at(-1).call_id;
    } else if (style === "chain" || (style === "fork" && !this.#parentId)) {
      this.#parentId = id;
      this.#items += 1 + output.length;
    }
  }

  #append(items: Json[]): void {
    this.#transcript.push(Buffer.from(`${JSON.stringify(items).slice(1, -1)},`));
    this.#items += items.length;
  }
}
