import type { Account } from "@turnpike/core";
import { chooseModel, listedModels } from "./choose-model.js";
import type { Finding, ProbeContext } from "./finding.js";
import { describeFailure, hasFailed, LiveConnection } from "./live-connection.js";
import { LiveConversation, userMessage } from "./live-conversation.js";
import { listModelsCall } from "./probe-account.js";

export const LIVE_NOTICE =
  "This sends about a dozen tiny requests to each account, and half of them run a model. They cost tokens, or use up quota.";

/**
 * Runs real turns on an account, and says which of Turnpike's assumptions about its upstream hold.
 * `found` is what `probeAccount` has found. The model is one of `candidates`, or else of the upstream's list.
 */
export async function probeLive(
  account: Account,
  found: readonly Finding[],
  candidates: readonly string[],
  context: ProbeContext,
): Promise<Finding[]> {
  const works = (name: string): boolean => found.some(({ step, result }) => step === name && result === "ok");
  if (!works("credentials")) return [];
  const http = new LiveConnection(account, "sse", context);
  const names = candidates.length > 0 ? candidates : await askForModels(http);
  const model = chooseModel(names) ?? candidates[0];
  if (!model) return [{ step: "model", result: "failed", detail: "The account lists none. Name one: --live MODEL." }];

  const findings = await new LiveConversation(http, model).run();
  if (findings[0]?.result === "ok") findings.push(await tryUnknownModel(http));
  if (!works("upgrade")) return findings;
  const socket = new LiveConnection(account, "websocket", context);
  return [...findings, ...(await new LiveConversation(socket, model).run().finally(() => socket.close()))];
}

async function askForModels(http: LiveConnection): Promise<string[]> {
  const reply = await http.send({}, listModelsCall(http.account));
  return hasFailed(reply) ? [] : listedModels(reply.ending.fields.toJSON());
}

async function tryUnknownModel(http: LiveConnection): Promise<Finding> {
  const step = "unknown model";
  const request = { instructions: "Be brief.", input: [userMessage("Say ok.")], max_output_tokens: 16, store: false };
  const reply = await http.send({ ...request, model: "turnpike-no-such-model" });
  const fix = "List this account's models in the config.";
  if (!hasFailed(reply))
    return { step, result: "warning", detail: `Any name gets an answer, so another model may stand in. ${fix}` };
  return reply.reason === "model_unsupported"
    ? { step, result: "ok", detail: "It is refused in words that Turnpike knows, so the turn tries another account." }
    : { step, result: "warning", detail: `${describeFailure(reply)} That does not read as a missing model. ${fix}` };
}
