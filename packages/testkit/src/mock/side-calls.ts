import type { Json } from "../json.js";
import type { MockAccount } from "./account.js";
import { countInput } from "./create.js";
import { badRequest } from "./errors.js";
import type { Exchange } from "./exchange.js";
import type { HttpWire } from "./http-wire.js";
import { answerOtherModel, isOtherModelCall } from "./other-models.js";
import type { CallKind } from "./records.js";
import { type AccountSettings, DEFAULT_MODEL } from "./settings.js";
import { serveStored } from "./stored-responses.js";

const QUOTA_WINDOW_SECONDS = 5 * 3600;

/** Answers a request that does not run the model. */
export async function runSideCall(exchange: Exchange, account: MockAccount, wire: HttpWire, url: URL): Promise<void> {
  const { record } = exchange;
  const kind = record.kind as CallKind;
  exchange.faults = account.script.take(kind, record);
  await exchange.reach("request");
  if (exchange.over) return wire.end();

  if (kind === "models") wire.reply(modelList(account.settings, url.searchParams.has("client_version")));
  else if (kind === "input_tokens") wire.reply(countInput(record, account));
  else if (isOtherModelCall(kind)) wire.reply(answerOtherModel(kind, record, account));
  else if (kind === "usage") wire.reply(usageReport(account.settings));
  else if (kind === "token") wire.reply(account.logins.refresh(record.body));
  else serveStored(kind, url, account, wire);
  exchange.finish("completed");
}

function modelList({ models = [DEFAULT_MODEL], flavor }: AccountSettings, hasVersion: boolean): Json {
  if (flavor === "codex" && !hasVersion) {
    throw badRequest(null, "[{'type': 'missing', 'loc': ('query', 'client_version'), 'msg': 'Field required'}]");
  }
  if (hasVersion) return { models: models.map((slug) => ({ slug, display_name: slug })) };
  return { object: "list", data: models.map((id) => ({ id, object: "model", created: 0, owned_by: "mock" })) };
}

function usageReport({ quota }: AccountSettings): Json {
  const now = Math.floor(Date.now() / 1000);
  const { usedPercent, resetsAt = now + QUOTA_WINDOW_SECONDS } = quota;
  const primary_window = {
    used_percent: usedPercent,
    limit_window_seconds: QUOTA_WINDOW_SECONDS,
    reset_after_seconds: resetsAt - now,
    reset_at: resetsAt,
  };
  return { plan_type: "pro", rate_limit: { primary_window, secondary_window: null }, additional_rate_limits: [] };
}
