import type { ModelInfo } from "@anthropic-ai/sdk/resources/models";
import { classifyEvent, REPLY, type ReplyOutput, type ReplyWriter } from "@turnpike/core";

interface Model {
  readonly id: string;
  readonly created?: number;
}

/** The model list, or one model, in Anthropic's form. The list is never split into pages. */
export function modelsReply(output: ReplyOutput): ReplyWriter {
  return reshaped(output, (reply) => {
    if (!Array.isArray(reply.data)) return modelInfo(reply as unknown as Model);
    const data = reply.data.map(modelInfo);
    return { data, has_more: false, first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null };
  });
}

export function tokenCountReply(output: ReplyOutput): ReplyWriter {
  return reshaped(output, ({ input_tokens }) => ({ input_tokens }));
}

function modelInfo({ id, created }: Model): Pick<ModelInfo, "type" | "id" | "display_name" | "created_at"> {
  return { type: "model", id, display_name: id, created_at: new Date((created ?? 0) * 1000).toJSON() };
}

/** Writes the reply to a call that is answered with JSON, and not with events. */
function reshaped(output: ReplyOutput, reshape: (reply: Record<string, unknown>) => object): ReplyWriter {
  return {
    event: () => {},
    finish(terminal) {
      if (terminal.type !== REPLY) throw classifyEvent(terminal);
      output.json(Buffer.from(JSON.stringify(reshape(terminal.toJSON()))));
    },
    fail: (failure) => output.refuse(failure),
  };
}
