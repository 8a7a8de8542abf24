import * as Schema from "effect/Schema";
import {
  BaseUrl,
  Flag,
  HttpUrl,
  Integer,
  oneOf,
  optional,
  Positive,
  ProxyUrl,
  required,
  Secret,
  Text,
} from "./values.js";

const KeyFunction = Schema.declare((input): input is () => string | Promise<string> => typeof input === "function");
const Names = Schema.Record(Schema.String, Text);

export const AccountSchema = Schema.Struct({
  id: required(Text, "It names the account in logs, metrics and usage."),
  kind: required(oneOf("openai", "azure", "codex"), "It is openai (or any compatible service), azure or codex."),
  baseUrl: optional(BaseUrl, "The URL before /responses. Default: OpenAI's, by kind. Azure has no default."),
  apiKey: optional(Schema.Union([Secret, KeyFunction]), "The upstream's key."),
  apiKeyFile: optional(Text, "A file that holds the key alone. It is read again after a 401."),
  authFile: optional(Text, "Codex's auth.json. Turnpike refreshes the login and saves it there."),
  tokenUrl: optional(HttpUrl, "Where a login is refreshed. Default: OpenAI's token endpoint."),
  priority: optional(Integer, "Lower goes first. Default: 0."),
  transport: optional(Text, "auto (as the client, the default), websocket, sse, or the name of a plug-in's transport."),
  maxConcurrent: optional(Positive, "Turns at once. Default: no limit."),
  disabled: optional(Flag, "Takes the account out of the pool."),
  models: optional(Schema.Array(Text), "The only models it serves, by the names that clients use. Default: any."),
  modelNames: optional(Names, "From the client's name for a model to the upstream's."),
  deployments: optional(Names, "Azure's word for modelNames."),
  zstd: optional(Flag, "Whether HTTP bodies over 16 KiB go up as zstd. Default: only for codex."),
  dropFields: optional(Schema.Array(Text), "Request fields to remove. For codex it replaces the built-in list."),
  organization: optional(Text, "Sent as openai-organization."),
  project: optional(Text, "Sent as openai-project."),
  headers: optional(Names, "Sent with every upstream call but a token refresh."),
  proxy: optional(ProxyUrl, "A CONNECT proxy, or none. Default: the top-level proxy."),
  caFile: optional(Text, "PEM certificates to trust besides the usual ones. Default: the top-level caFile."),
});
