import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Locks, type Logger, TurnFailure } from "@turnpike/core";
import type { SettingFile } from "../setting-file.js";
import { type SavedLogin, saveLogin } from "./auth-file.js";
import { loginEnded } from "./token-endpoint.js";
import { inOrder, recordRefresh, restsUntil, successorOf } from "./token-ledger.js";
import { chatgptAccountOf, type Login, refreshDueAt, type Tokens } from "./tokens.js";

export interface KeeperParts {
  readonly accountId: string;
  readonly file: SettingFile<SavedLogin>;
  readonly requestTokens: (old: Tokens) => Promise<Tokens>;
  readonly locks: Locks;
  readonly logger: Logger;
}

/** Codex rewrites the file in place, so a read can find it empty or cut short for a moment. */
const REREAD_AFTER_MS = 100;

/** Keeps one `auth.json` usable, beside other accounts, replicas and a Codex that use the same file. */
export class LoginKeeper {
  /** The best that is known. It is set before `update` settles, whether or not that succeeds. */
  login: Login;
  /** Whether the file is behind `login`. Each `update` tries the save again. */
  isUnsaved = false;
  readonly #parts: KeeperParts;
  /** A refresh token that was refused for good. A reload forgets it, since the fault may have been in `tokenUrl`. */
  #ended: { readonly token: string | undefined; readonly failure: TurnFailure } | undefined;

  constructor(parts: KeeperParts, saved: Login) {
    const successor = successorOf(saved);
    this.#parts = parts;
    this.login = successor ?? saved;
    this.isUnsaved = successor !== undefined;
  }

  get dueAt(): number {
    return Math.max(refreshDueAt(this.login), restsUntil(this.login));
  }

  /**
   * Reads the file, and refreshes the login if it is due or its access token is the `refused` one.
   * @throws TurnFailure
   */
  update(refused?: string): Promise<void> {
    const isStale = (): boolean => this.login.tokens.access_token === refused || Date.now() >= this.dueAt;
    // Replicas may mount the file at different paths, so the lock is named after the login.
    const name = `refresh:${hash("sha256", String(chatgptAccountOf(this.login.tokens))).slice(0, 32)}`;
    return inOrder(name, async () => {
      await this.#load();
      if (!isStale()) return;
      try {
        await this.#parts.locks.run(name, async () => {
          await this.#load();
          if (isStale()) await this.#refresh();
        });
      } catch (error) {
        // Codex takes no lock, and a replica may have held it: either can have refreshed the login meanwhile.
        await this.#load();
        if (isStale()) throw error instanceof TurnFailure ? error : lockFailure(error);
      }
    });
  }

  async #refresh(): Promise<void> {
    const { accountId, requestTokens, logger } = this.#parts;
    const old = this.login.tokens;
    if (!old.refresh_token) throw loginEnded("it has no refresh token");
    if (old.refresh_token === this.#ended?.token) throw this.#ended.failure;
    const tokens = await requestTokens(old).catch((failure: TurnFailure) => {
      if (failure.reason === "unauthorized") this.#ended = { token: old.refresh_token, failure };
      throw failure;
    });
    this.login = { tokens, refreshedAt: Date.now() };
    this.isUnsaved = true;
    recordRefresh(old, this.login);
    logger.info({ account: accountId }, "Refreshed the login.");
    await this.#load(old);
  }

  /** Takes the file's login, unless that has been replaced: then the file is brought up to date. */
  async #load(justSpent?: Tokens): Promise<void> {
    const { accountId, file, logger } = this.#parts;
    const saved = await file
      .read()
      .catch(() => sleep(REREAD_AFTER_MS).then(() => file.read()))
      .catch(({ message }: Error) => {
        throw new TurnFailure({ blame: "account", reason: "unauthorized", phase: "connect", message });
      });
    const successor = saved.tokens.access_token === justSpent?.access_token ? this.login : successorOf(saved);
    this.login = successor ?? saved;
    try {
      if (successor) await saveLogin(file.path, saved, successor);
      this.isUnsaved = false;
    } catch (error) {
      this.isUnsaved = true;
      logger.error(
        { account: accountId, file: file.path, code: (error as NodeJS.ErrnoException).code },
        "The refreshed login could not be saved, and would be lost in a restart. Make the file's directory writable.",
      );
    }
  }
}

function lockFailure(cause: unknown): TurnFailure {
  const message = "The login was not refreshed, because the lock that replicas share could not be taken.";
  return new TurnFailure({ blame: "account", reason: "unavailable", phase: "connect", message, cause });
}
