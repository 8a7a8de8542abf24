import { randomUUID } from "node:crypto";
import type { Json } from "../json.js";
import { Refusal } from "./errors.js";

/** The contents of Codex's `auth.json` for a ChatGPT login. */
export interface AuthFile {
  auth_mode: "chatgpt";
  OPENAI_API_KEY: null;
  tokens: { id_token: string; access_token: string; refresh_token: string; account_id: string };
  last_refresh: string;
}

/** The OAuth tokens of one account. A refresh token works once. */
export class Logins {
  readonly #chatgptAccountId: string;
  readonly #onIssue: (token: string) => void;
  readonly #accessExpiries = new Map<string, number>();
  readonly #unspent = new Set<string>();

  constructor(chatgptAccountId: string, onIssue: (token: string) => void) {
    this.#chatgptAccountId = chatgptAccountId;
    this.#onIssue = onIssue;
  }

  issue(expiresInSeconds = 3600): AuthFile["tokens"] {
    const exp = Math.floor(Date.now() / 1000) + expiresInSeconds;
    const auth = { chatgpt_account_id: this.#chatgptAccountId, chatgpt_plan_type: "pro" };
    const claims = { exp, "https://api.openai.com/auth": auth };
    const [access_token, refresh_token] = [jwt(claims), `rt_${randomUUID()}`];
    this.#accessExpiries.set(access_token, exp);
    this.#unspent.add(refresh_token);
    this.#onIssue(access_token);
    this.#onIssue(refresh_token);
    return { id_token: jwt(claims), access_token, refresh_token, account_id: this.#chatgptAccountId };
  }

  accepts(accessToken: string): boolean {
    return (this.#accessExpiries.get(accessToken) ?? 0) > Date.now() / 1000;
  }

  expireAccessTokens(): void {
    this.#accessExpiries.clear();
  }

  refresh(body: Json): Json {
    if (body.grant_type !== "refresh_token" || !body.client_id) {
      throw new Refusal({ status: 400, code: "invalid_request", message: "grant_type and client_id are required." });
    }
    if (!this.#unspent.delete(body.refresh_token)) {
      throw new Refusal({ status: 401, code: "refresh_token_reused", message: "This refresh token was already used." });
    }
    const { id_token, access_token, refresh_token } = this.issue();
    return { id_token, access_token, refresh_token };
  }
}

function jwt(claims: Json): string {
  const parts = [{ alg: "none", typ: "JWT" }, { ...claims, jti: randomUUID() }, "unsigned"];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
}
