import { type Dialect, type DialectRequest, type Translation, TurnRequest } from "@turnpike/core";
import { AnswerReader } from "../reply/answer-reader.js";
import { StopSequences } from "../reply/stop-sequences.js";
import { buildRequest, modelOf } from "../request/build-request.js";
import { Field } from "../request/field.js";
import { CallNames } from "../request/names.js";
import { BlockWriter } from "./block-writer.js";
import { messagesError } from "./errors.js";
import { messagesInput } from "./input.js";
import { MessageGatherer } from "./message-gatherer.js";
import { MessageStream } from "./message-stream.js";
import { messagesSettings, outputFormatOf, sessionOf } from "./settings.js";
import { modelsReply, tokenCountReply } from "./side-replies.js";

const PATHS = new Map([
  ["/messages", "/responses"],
  ["/messages/count_tokens", "/responses/input_tokens"],
]);
/** The model list, and what has no route, such as batches or a doubled `/v1`: that 404 is in this API's form too. */
const OTHER_PATHS = /^\/models(\/|$)|\/messages(\/|$)/;

/** Anthropic's Messages API: `POST /v1/messages`, its `count_tokens`, and `/v1/models` for a client of that API. */
export const anthropicMessages: Dialect = {
  name: "messages",
  route: (path, headers) =>
    PATHS.get(path) ?? (headers["anthropic-version"] && OTHER_PATHS.test(path) ? path : undefined),
  translate: (given) =>
    given.call.kind === "models" ? { request: TurnRequest.of({}), reply: modelsReply } : translateMessages(given),
  errorBody: messagesError,
};

async function translateMessages(given: DialectRequest): Promise<Translation> {
  const body = Field.bodyOf(given);
  const names = new CallNames();
  const model = modelOf(body);
  const generates = given.call.kind === "create";
  const streams = body.get("stream")?.boolean() ?? false;
  const showsThinking = body.get("thinking")?.need("type").name() !== "disabled";
  const options = {
    streams,
    names,
    stops: StopSequences.from(body.get("stop_sequences")),
    expectsJson: outputFormatOf(body) !== undefined,
    requestBytes: given.body.length,
  };
  const translated = await buildRequest(given, {
    input: messagesInput(body, names, generates),
    settings: messagesSettings(body, names, generates),
    session: sessionOf(body),
  });
  // Claude Code drops its thinking blocks when it resumes, unless the replies named the very model that it asked for.
  const reply = { requestId: given.id, model };
  if (!generates) return { ...translated, reply: tokenCountReply };
  const Sink = streams ? MessageStream : MessageGatherer;
  return {
    ...translated,
    droppedFields: body.unread(),
    reply: (output) => {
      // Where Anthropic's SDKs look for it.
      output.headers({ "request-id": reply.requestId });
      return new AnswerReader(output, new BlockWriter(new Sink(output, reply), showsThinking), options);
    },
  };
}
