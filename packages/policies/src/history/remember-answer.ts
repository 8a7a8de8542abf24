import { randomUUID } from "node:crypto";
import {
  contentOf,
  type NewItems,
  RESPONSES,
  type ResponseLocation,
  type Steering,
  sessionOf,
  socketKeyOf,
  type Turn,
  type TurnEvent,
} from "@turnpike/core";
import type { History } from "./history.js";
import { isStored } from "./is-stored.js";
import { indexItems, itemIdsOf } from "./item-references.js";
import { isInMemory, NO_ITEMS, newResponse, type RememberedResponse } from "./remembered-response.js";
import { digestStep } from "./resent-request.js";
import { saveResponse } from "./saved-conversations.js";
import type { TurnContinuation } from "./turn-continuation.js";
import type { TurnMemory } from "./turn-memory.js";

/** Records a turn's answer. If that is being saved, the promise resolves when the client may be told of its end. */
export function rememberAnswer(
  ending: TurnEvent,
  step: TurnContinuation,
  history: History,
  memory: TurnMemory,
): Promise<void> | undefined {
  const { turn } = step;
  const id = isWorthRemembering(ending, turn) ? ending.responseId : undefined;
  if (id === undefined) return undefined;
  const response = newResponse(turn.client.id, id, locationOf(ending, turn));
  const { input } = step;
  const recognition = step.parent ? undefined : step.recognise(input);
  const extension = recognition?.extension;
  const parent = step.parent?.response ?? extension?.parent;
  const output = contentOf(ending.response?.raw("output"));
  const items: NewItems = { input: extension?.added ?? input, output, queued: NO_ITEMS };
  history.forgetDeletion(turn.client.id, id);

  // A `conversation` has items that only the upstream knows.
  if (turn.record.contextChanged || turn.request.get("conversation")) return void history.responses.add(response);

  const itemIds = turn.request.get("store") === false ? [] : itemIdsOf(output);
  indexItems(history, response, itemIds);
  response.contextBytes = (parent?.contextBytes ?? 0) + items.input.length + output.length;
  // A Chat or Messages client never learns the response's id, so it could neither use a record nor delete it.
  const canBeNamed = turn.dialect === RESPONSES || turn.request.get("store") !== false;
  if (history.store && canBeNamed && (!parent || parent.recordId !== undefined)) response.recordId = randomUUID();
  if (recognition) {
    const inputLength = input.length;
    response.resent = { settings: recognition.settings(), inputLength, wasSentUnchanged: !step.wasRewritten };
    history.setLastResent(socketKeyOf(turn), response);
  }

  const appended = recognition && input.subarray(extension?.parentRequest.inputLength ?? 0);
  const hasContext = !parent || isInMemory(parent);
  if (hasContext && history.cache.hasRoomFor((appended ?? items.input).length + output.length)) {
    memory.add(response, { parent, appended, ...items });
  } else {
    if (hasContext) history.counts.evictions++;
    if (response.resent) response.resent.digests = digestStep(extension, input, output);
  }
  history.responses.add(response);

  const save = (queued: Buffer): Promise<void> | undefined =>
    saveResponse(history, response, parent, { ...items, queued }, itemIds);
  return ending.steering ? void followSteering(ending.steering, response, history, save) : save(NO_ITEMS);
}

function isWorthRemembering({ type, origin, answeredLocally }: TurnEvent, { via, request }: Turn): boolean {
  if (type !== "response.completed" && type !== "response.incomplete") return false;
  // No follow-up can name an unstored HTTP response, and off a socket no delta can be made of it.
  return (
    via === "websocket" ||
    request.get("store") !== false ||
    answeredLocally ||
    origin?.account.transport === "websocket"
  );
}

function locationOf(ending: TurnEvent, turn: Turn): ResponseLocation {
  const { transport } = turn.record.attempts.findLast((attempt) => attempt.ending) ?? {};
  const storage = ending.response?.get("store") === true ? "confirmed" : "presumed";
  return {
    accountId: ending.origin?.account.id,
    storage: isStored(ending, turn) ? storage : "none",
    onSocket: transport === "websocket" && !ending.answeredLocally,
    sessionKey: sessionOf(turn),
    socketKey: socketKeyOf(turn),
  };
}

/** A steer or an inject that is still open may add to the response's context, so it is saved only once that is known. */
function followSteering(
  steering: Steering,
  response: RememberedResponse,
  history: History,
  save: (queued: Buffer) => unknown,
): void {
  let isContextKnown = true;
  steering.notices.subscribe({
    next: ({ type }) => {
      // An inject that was taken at the last moment is in the upstream's context, and not in history.
      if (type !== "response.inject.created") return;
      isContextKnown = false;
      response.resent = undefined;
      history.responses.add(newResponse(response.clientId, response.id, response.location));
    },
    complete: () => {
      if (!isContextKnown) return;
      if (steering.outcome !== "pending") return void save(NO_ITEMS);
      const queued = contentOf(Buffer.from(JSON.stringify(steering.input)));
      // That input waits on the socket. It is neither in the stored response nor in what a client would resend.
      response.location = { ...response.location, storage: "none" };
      response.resent = undefined;
      if (isInMemory(response)) history.cache.addQueued(response.content, queued);
      save(queued);
    },
  });
}
