import {
  classifyEvent,
  type Dialect,
  REPLY,
  RESPONSES,
  type RenderedFailure,
  type ReplyOutput,
  type ReplyWriter,
  refusal,
  type TurnEvent,
  TurnRequest,
} from "@turnpike/core";
import { writeSse } from "./sse.js";

/** The gateway's own dialect, which passes the client's bytes and the upstream's on as they are. */
export const responsesDialect: Dialect = {
  name: RESPONSES,
  route: (path) => path,
  translate({ call, body, maxJsonDepth }) {
    const request = TurnRequest.fromBytes(body, maxJsonDepth);
    if (call.kind === "images" && request.get("stream") === true) {
      throw refusal(400, "unsupported_parameter", "The gateway does not stream images. Leave stream out.", "stream");
    }
    const isCreate = call.kind === "create";
    const streams = isCreate ? request.get("stream") === true : call.streams;
    return {
      request,
      // The upstream answers such a create at once, with a queued response.
      call: isCreate && !streams && request.isBackground ? { ...call, streams: false } : call,
      reply: (output) => new ResponsesWriter(output, streams),
    };
  },
  errorBody: ({ body }) => body,
};

class ResponsesWriter implements ReplyWriter {
  readonly #output: ReplyOutput;
  /** Whether the client asked for events. */
  readonly #streams: boolean;

  constructor(output: ReplyOutput, streams: boolean) {
    this.#output = output;
    this.#streams = streams;
  }

  event(event: TurnEvent): void {
    if (this.#streams) writeSse(this.#output, event);
  }

  /** @throws TurnFailure when the event holds no response to give. */
  finish(terminal: TurnEvent): void {
    if (terminal.type === REPLY && !this.#output.hasBegun) this.#output.json(terminal.bytes);
    else if (terminal.type === REPLY || terminal.type === "error") throw classifyEvent(terminal);
    else if (this.#streams) this.#endStream(terminal);
    else this.#output.json(responseOf(terminal));
  }

  fail(failure: RenderedFailure, responseId: string): void {
    if (this.#output.hasBegun) this.#endStream(failure.streamEnd(responseId));
    else this.#output.refuse(failure);
  }

  #endStream(terminal: TurnEvent): void {
    writeSse(this.#output, terminal);
    this.#output.end();
  }
}

function responseOf(terminal: TurnEvent): Buffer {
  const response = terminal.fields.raw("response");
  if (!response) throw classifyEvent(terminal);
  return response;
}
