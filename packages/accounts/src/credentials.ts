import { hash } from "node:crypto";
import { validateHeaderName, validateHeaderValue } from "node:http";
import { type Account, type Credentials, type HeaderMap, toHeaderMap } from "@turnpike/core";
import type { AccountSettings } from "./account-settings.js";
import { SettingError } from "./setting-error.js";

export type CredentialSource = Pick<Account, "credentials" | "renew">;

/** These describe one message or one connection, so the transports set them. */
const RESERVED_HEADER =
  /^(connection|content-(length|encoding)|expect|keep-alive|transfer-encoding|upgrade|sec-websocket-.*)$/;

/** The headers that go with an account's secret, whatever that is at the time. */
export function accountHeaders({ organization, project, headers }: AccountSettings): HeaderMap {
  const all = toHeaderMap({ "openai-organization": organization, "openai-project": project, ...headers });
  for (const [name, value] of Object.entries(all)) {
    if (RESERVED_HEADER.test(name)) throw new SettingError(`the header "${name}" is set by Turnpike. Remove it.`);
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw new SettingError(`the header ${JSON.stringify(name)} has a character that HTTP does not allow. Remove it.`);
    }
  }
  return all;
}

/** The fingerprint covers every header, so a socket that was dialled under another project is not reused either. */
export function bearer(secret: string, others: HeaderMap): Credentials {
  const headers = { ...others, authorization: `Bearer ${secret}` };
  return { headers, fingerprint: hash("sha256", JSON.stringify(headers)).slice(0, 32) };
}

export function isSecret(value: unknown): value is string {
  return typeof value === "string" && /^[\x21-\x7e]+$/.test(value);
}

/** Takes a key as people paste and save it, with space or a line end around it. `subject` opens the error. */
export function parseKey(value: unknown, subject = ""): string {
  const key = typeof value === "string" ? value.trim() : undefined;
  if (isSecret(key)) return key;
  throw new SettingError(`${subject}does not give an API key. It must be the key alone, on one line.`);
}
