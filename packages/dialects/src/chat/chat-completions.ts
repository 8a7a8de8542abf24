import type { Dialect } from "@turnpike/core";
import { AnswerReader } from "../reply/answer-reader.js";
import { StopSequences } from "../reply/stop-sequences.js";
import { buildRequest, modelOf } from "../request/build-request.js";
import { Field } from "../request/field.js";
import { CallNames } from "../request/names.js";
import { ChunkWriter } from "./chunk-writer.js";
import { type ChatReply, chatError } from "./completion-parts.js";
import { CompletionWriter } from "./completion-writer.js";
import { chatInput } from "./input.js";
import { chatSettings } from "./settings.js";

/** OpenAI's Chat Completions API: `POST /v1/chat/completions`. Its model list is that of Responses. */
export const chatCompletions: Dialect = {
  name: "chat",
  route: (path) => (path === "/chat/completions" ? "/responses" : undefined),

  async translate(given) {
    const body = Field.bodyOf(given);
    const names = new CallNames();
    const streams = body.get("stream")?.boolean() ?? false;
    const reply: ChatReply = {
      id: given.id.replace(/^req_/, "chatcmpl-"),
      model: modelOf(body),
      includesUsage: body.get("stream_options")?.get("include_usage")?.boolean() ?? false,
      usesFunctions: body.get("functions")?.isEmpty === false && body.get("tools")?.isEmpty !== false,
    };
    const options = {
      streams,
      names,
      stops: StopSequences.from(body.get("stop")),
      expectsJson: (body.get("response_format")?.need("type").name() ?? "text") !== "text",
      requestBytes: given.body.length,
    };
    const translated = await buildRequest(given, {
      input: chatInput(body.need("messages"), names),
      settings: chatSettings(body, names, reply),
      session: body.get("prompt_cache_key")?.name(),
    });
    const Writer = streams ? ChunkWriter : CompletionWriter;
    return {
      ...translated,
      droppedFields: body.unread(),
      reply: (output) => new AnswerReader(output, new Writer(output, reply), options),
    };
  },

  errorBody: chatError,
};
