import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { decompress } from "fzstd";
import { parseObject } from "../json.js";
import type { MockAccount } from "./account.js";
import { runCreate } from "./create.js";
import type { Directory } from "./directory.js";
import { badRequest, type MockError, Refusal, toMockError } from "./errors.js";
import { Exchange } from "./exchange.js";
import { HttpWire } from "./http-wire.js";
import { newId } from "./ids.js";
import { newRequestRecord, type RequestKind, runsModel } from "./records.js";
import { runSideCall } from "./side-calls.js";

// Only the end of the path counts, so that any base URL reaches the mock.
const ENDPOINTS: [RegExp, RequestKind][] = [
  [/^POST .*\/responses$/, "create"],
  [/^POST .*\/responses\/compact$/, "compact"],
  [/^POST .*\/responses\/input_tokens$/, "input_tokens"],
  [/^POST .*\/responses\/[^/]+\/cancel$/, "cancel"],
  [/^GET .*\/responses\/[^/]+\/input_items$/, "input_items"],
  [/^GET .*\/responses\/[^/]+$/, "fetch"],
  [/^DELETE .*\/responses\/[^/]+$/, "delete"],
  [/^GET .*\/models$/, "models"],
  [/^POST .*\/alpha\/search$/, "search"],
  [/^POST .*\/images\/generations$/, "images"],
  [/^POST .*\/embeddings$/, "embeddings"],
  [/^GET .*\/wham\/usage$/, "usage"],
  [/^POST .*\/oauth\/token$/, "token"],
];

export async function handleHttp(
  directory: Directory,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const wire = new HttpWire(response);
  let exchange: Exchange | undefined;
  try {
    const { headers, method, url: path = "" } = request;
    const url = new URL(`http://mock${path}`);
    const kind = ENDPOINTS.find(([pattern]) => pattern.test(`${method} ${url.pathname}`))?.[1];
    if (!kind) throw new Refusal({ status: 404, message: `No such endpoint: ${method} ${url.pathname}.` });

    const caller = directory.authenticate(headers);
    const raw = await readBody(request, caller.account);
    const parsed = parseObject(raw);
    const body = parsed ?? {};
    const { account, error } = kind === "token" ? ownerOfRefreshToken(directory, body.refresh_token) : caller;
    const record = newRequestRecord({ kind, account: account?.id, transport: "sse", path, headers, raw, body });
    directory.record(runsModel(kind) ? "requests" : "calls", account, record);
    exchange = new Exchange(record, wire);
    if (error || !account) throw new Refusal(error as MockError);
    if (account.flavor.lacks.includes(kind))
      throw new Refusal(account.flavor.noSuchEndpoint(`${method} ${url.pathname}`));

    wire.addHeaders({ "x-request-id": newId("req"), ...account.settings.headers });
    wire.fragmentBytes = account.settings.fragmentBytes;
    wire.streaming = kind === "create" && body.stream === true;
    // A background response outlives the request that made it.
    wire.onClose(() => exchange?.wire === wire && exchange.cancel());
    if (!runsModel(kind)) return await runSideCall(exchange, account, wire, url);
    if (!parsed) throw badRequest("invalid_json", "The body is not a JSON object.");
    await runCreate(exchange, account);
  } catch (thrown) {
    (exchange ?? wire).refuse(toMockError(thrown));
  }
}

function ownerOfRefreshToken(directory: Directory, token: string): { account?: MockAccount; error?: MockError } {
  const account = directory.credentials.get(token);
  return account ? { account } : { error: { status: 400, code: "invalid_grant" } };
}

async function readBody(request: IncomingMessage, account: MockAccount | undefined): Promise<Buffer> {
  const { readBytesPerSecond, zstd = true } = account?.settings ?? {};
  const chunks: Buffer[] = [];
  for await (const chunk of request) {
    chunks.push(chunk);
    if (readBytesPerSecond) await sleep((chunk.length / readBytesPerSecond) * 1000);
  }
  const bytes = Buffer.concat(chunks);
  const coding = request.headers["content-encoding"];
  if (!coding) return bytes;
  if (coding !== "zstd" || !zstd)
    throw new Refusal({ status: 415, message: `Unsupported content-encoding: ${coding}.` });
  try {
    return Buffer.from(decompress(bytes));
  } catch {
    throw badRequest("invalid_body", "The body is not valid zstd.");
  }
}
