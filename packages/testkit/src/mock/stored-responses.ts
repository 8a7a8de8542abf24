import type { MockAccount } from "./account.js";
import type { BackgroundLog } from "./background-log.js";
import { badRequest, Refusal } from "./errors.js";
import type { Exchange } from "./exchange.js";
import type { HttpWire } from "./http-wire.js";
import type { RequestKind } from "./records.js";

export interface StoredResponse {
  exchange: Exchange;
  background?: BackgroundLog;
}

export function storeResponse({ stored, settings }: MockAccount, id: string, response: StoredResponse): void {
  stored.set(id, response);
  if (stored.size > settings.maxStoredResponses) stored.delete(stored.keys().next().value as string);
}

/** Fetches, streams, cancels, deletes or lists the input of the stored response that `url` names. */
export function serveStored(kind: RequestKind, url: URL, account: MockAccount, wire: HttpWire): void {
  const id = /\/responses\/([^/]+)/.exec(url.pathname)?.[1] ?? "";
  const found = account.stored.get(id);
  if (!found) throw new Refusal({ status: 404, message: `Response with id '${id}' not found.` });
  const { exchange, background } = found;

  if (kind === "delete") {
    background?.cancel();
    account.stored.delete(id);
    wire.reply({ id, object: "response", deleted: true });
  } else if (kind === "input_items") {
    const items = exchange.record.context.map((item, index) => ({ id: `item_${index}`, ...item }));
    const data = url.searchParams.get("order") === "asc" ? items : items.reverse();
    wire.reply({ object: "list", data, first_id: data[0]?.id, last_id: data.at(-1)?.id, has_more: false });
  } else if (url.searchParams.get("stream") === "true") {
    if (!background) throw badRequest(null, "Only a background response can be streamed again.", "stream");
    background.follow(wire, Number(url.searchParams.get("starting_after") ?? -1));
  } else {
    if (kind === "cancel" && !background) throw badRequest(null, "Only a background response can be cancelled.");
    if (kind === "cancel") background?.cancel();
    wire.reply({ ...exchange.response, output: exchange.record.output });
  }
}
