import { type Client, hasInput, refusal, type Turn } from "@turnpike/core";
import { mayUseModel } from "../models/model-rule.js";

/**
 * Checks that a client's key still exists, has not expired, and may use the turn's model. A fork's model is a policy's
 * choice and not the client's, so it is not checked.
 *
 * @throws TurnFailure (401 or 403)
 */
export function checkKey(client: Client | undefined, { call, request, forkOf }: Turn): asserts client is Client {
  if (!client) throw refusal(401, "invalid_api_key", "This key is no longer valid.");
  const { models, expiresAt = Number.POSITIVE_INFINITY } = client;
  if (expiresAt <= Date.now())
    throw refusal(401, "invalid_api_key", "This key or login has expired. Connect again with a new one.");
  if (!models || !hasInput(call) || forkOf !== undefined || mayUseModel(client, request.model)) return;
  const advice = models.length > 0 ? `Use one of: ${models.join(", ")}` : 'Its "models" list is empty';
  const message = `Model "${request.model.slice(0, 128)}" is not allowed for this key. ${advice}.`;
  throw refusal(403, "model_not_allowed", message, "model");
}
