import type { Account, Locks, Logger } from "@turnpike/core";
import type { AccountSettings } from "./account-settings.js";
import { apiKeySource } from "./api-key.js";
import { CODEX_DROPPED_FIELDS } from "./codex-body.js";
import { pollCodexQuota } from "./codex-usage.js";
import { accountHeaders, type CredentialSource, parseKey } from "./credentials.js";
import { parseAuthFile, parseAuthKey, parseLogin, type SavedLogin } from "./login/auth-file.js";
import { loginSource } from "./login/login-source.js";
import { DEFAULT_TOKEN_URL, requestTokens } from "./login/token-endpoint.js";
import { isFedramp, type Login, type Tokens } from "./login/tokens.js";
import { createNetwork, type Network } from "./network/network.js";
import { parseCertificates } from "./network/private-ca.js";
import { type Environment, type RouteOptions, routeTo } from "./network/route.js";
import { requestPreparer } from "./prepare-request.js";
import { SettingError } from "./setting-error.js";
import { SettingFile } from "./setting-file.js";

export interface AccountContext {
  /** For token refreshes and usage polls. Default: one of its own. */
  readonly network: Network;
  /** Keeps two processes from refreshing one login at once. Default: none, which is enough for one process. */
  readonly locks: Locks;
  /** Default: the console. */
  readonly logger: Logger;
  /** Where the proxy variables are read. Default: the process's. */
  readonly env: Environment;
}

/** Within one process, the refreshes of a login already take turns. */
const NO_LOCKS: Locks = { run: (_name, work) => work() };

/** The backend requires a version, and hides the models that are too new for it. With 0.0.0 it hides none. */
const CODEX_MODELS_PATH = "/models?client_version=0.0.0";

const DEFAULT_BASE_URLS = {
  openai: "https://api.openai.com/v1",
  codex: "https://chatgpt.com/backend-api/codex",
  azure: undefined,
};

/**
 * Makes an account. It reads the account's files at once, and contacts no one.
 * @throws Error that names the account, the setting and the fix.
 */
export function createAccount(settings: AccountSettings, context: Partial<AccountContext> = {}): Account {
  const { network = createNetwork(), locks = NO_LOCKS, logger = console, env = process.env } = context;
  try {
    return assemble(settings, { network, locks, logger, env });
  } catch (error) {
    throw error instanceof SettingError ? new SettingError(`Account "${settings.id}": ${error.message}`) : error;
  }
}

function assemble(settings: AccountSettings, context: AccountContext): Account {
  const { id, kind, authFile, caFile } = settings;
  const parse = (text: string): SavedLogin | string => refuseMisrouted(parseAuthFile(text), settings);
  const saved = authFile === undefined ? undefined : new SettingFile("authFile", authFile, parse).readSync();
  // The ChatGPT backend takes no API key: Codex itself calls OpenAI's API when its file holds one.
  const backend = kind === "codex" && typeof saved === "string" ? "openai" : kind;
  const isCodexBackend = backend === "codex";
  if (typeof saved === "object" && !isCodexBackend) {
    throw new SettingError(`authFile ${authFile} holds a ChatGPT login. Set kind to codex.`);
  }
  const baseUrl = settings.baseUrl ?? DEFAULT_BASE_URLS[backend];
  if (!baseUrl) throw new SettingError("baseUrl is missing. Write it as https://RESOURCE.openai.azure.com/openai/v1.");

  const ca = caFile === undefined ? undefined : new SettingFile("caFile", caFile, parseCertificates).readSync();
  const routing = { proxy: settings.proxy, ca, env: context.env };
  const route = routeTo(baseUrl, routing);
  const source = typeof saved === "object" ? fromLogin(saved, settings, routing, context) : fromKey(settings);
  const dropFields = settings.dropFields ?? (isCodexBackend ? CODEX_DROPPED_FIELDS : []);
  return {
    id,
    kind,
    route,
    priority: settings.priority ?? 0,
    transport: settings.transport ?? "auto",
    maxConcurrent: settings.maxConcurrent ?? Number.POSITIVE_INFINITY,
    disabled: settings.disabled ?? false,
    models: settings.models,
    stores: !isCodexBackend,
    dropFields,
    modelsPath: isCodexBackend ? CODEX_MODELS_PATH : undefined,
    zstd: settings.zstd ?? isCodexBackend,
    credentials: source.credentials,
    renew: source.renew,
    prepare: requestPreparer(settings, dropFields, isCodexBackend),
    ...(isCodexBackend && { pollQuota: (signal) => pollCodexQuota(context.network, route, source, signal) }),
  };
}

/** Codex asks the backend where a FedRAMP workspace lives. Without that answer, its prompts must not go to the default. */
function refuseMisrouted<Saved extends Login | string>(saved: Saved, { baseUrl }: AccountSettings): Saved {
  if (typeof saved === "string" || baseUrl !== undefined || !isFedramp(saved.tokens)) return saved;
  throw new SettingError(
    "holds a FedRAMP login, which must not use the public backend. Set baseUrl to its workspace's own.",
  );
}

function fromLogin(
  saved: Login,
  settings: AccountSettings,
  routing: RouteOptions,
  { network, locks, logger }: AccountContext,
): CredentialSource {
  const tokenUrl = settings.tokenUrl ?? DEFAULT_TOKEN_URL;
  const route = routeTo(tokenUrl, routing);
  const parts = {
    accountId: settings.id,
    file: new SettingFile("authFile", settings.authFile as string, (text) =>
      refuseMisrouted(parseLogin(text), settings),
    ),
    requestTokens: (old: Tokens) => requestTokens(network, route, tokenUrl, old),
    locks: { run: (name, refresh) => locks.run(name, () => network.keepOpenFor(refresh())) } satisfies Locks,
    logger,
  };
  return loginSource(parts, saved, accountHeaders(settings));
}

function fromKey(settings: AccountSettings): CredentialSource {
  const { apiKey, apiKeyFile, authFile } = settings;
  const headers = accountHeaders(settings);
  const fromFile = (file: SettingFile<string>): CredentialSource =>
    apiKeySource(() => file.read(), headers, file.readSync());
  if (authFile !== undefined) return fromFile(new SettingFile("authFile", authFile, parseAuthKey));
  if (apiKeyFile !== undefined) return fromFile(new SettingFile("apiKeyFile", apiKeyFile, parseKey));
  if (apiKey === undefined) throw new SettingError("it has no credential. Set apiKey, apiKeyFile or authFile.");
  if (typeof apiKey === "function") return apiKeySource(async () => parseKey(await apiKey(), "apiKey "), headers);
  const key = parseKey(apiKey, "apiKey ");
  return apiKeySource(async () => key, headers, key);
}
