import type { IncomingHttpHeaders } from "node:http";
import type { MockAccount } from "./account.js";
import { errors, type MockError } from "./errors.js";
import type { Records } from "./records.js";

type RecordList = "handshakes" | "requests" | "calls" | "frames" | "sockets";

/** What every connection shares: who owns a credential, and where records go. */
export class Directory {
  readonly credentials = new Map<string, MockAccount>();
  readonly all: Records;
  socketCount = 0;
  readonly #recording: boolean;

  constructor(all: Records, recording: boolean) {
    this.all = all;
    this.#recording = recording;
  }

  /** A stale credential gives both its account, for the records, and an error. */
  authenticate(headers: IncomingHttpHeaders): { account?: MockAccount; error?: MockError } {
    const bearer = /^Bearer (.+)$/i.exec(headers.authorization ?? "")?.[1];
    const credential = bearer ?? String(headers["api-key"]);
    const account = this.credentials.get(credential);
    if (!account) return { error: errors.unauthorized() };

    const { flavor } = account.settings;
    const current = credential === account.apiKey || account.logins.accepts(credential);
    if (!current || (!bearer && flavor !== "azure")) return { account, error: errors.unauthorized() };
    if (flavor === "codex" && headers["chatgpt-account-id"] !== account.chatgptAccountId) {
      return { account, error: { status: 401, message: "chatgpt-account-id is missing or names another account." } };
    }
    return { account };
  }

  record<List extends RecordList>(list: List, account: MockAccount | undefined, entry: Records[List][number]): void {
    if (!this.#recording) return;
    for (const records of [this.all, account]) (records?.[list] as unknown[] | undefined)?.push(entry);
  }
}
