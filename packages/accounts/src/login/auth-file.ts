import { randomUUID } from "node:crypto";
import { open, realpath, rename, rm, stat } from "node:fs/promises";
import { isSecret, parseKey } from "../credentials.js";
import { SettingError } from "../setting-error.js";
import { SettingFile } from "../setting-file.js";
import type { Login, Tokens } from "./tokens.js";

/** A login, and all else that its file holds. */
export interface SavedLogin extends Login {
  readonly json: AuthJson;
}

interface AuthJson {
  readonly auth_mode?: unknown;
  readonly OPENAI_API_KEY?: unknown;
  readonly tokens?: Tokens | null;
  readonly last_refresh?: string;
}

/** Reads Codex's `auth.json`, which holds a ChatGPT login or an API key. */
export function parseAuthFile(text: string): SavedLogin | string {
  let json: AuthJson;
  try {
    json = JSON.parse(text) ?? {};
  } catch {
    throw new SettingError('is not valid JSON. Run "codex login" to write it again.');
  }
  const { tokens } = json;
  if (json.auth_mode !== "apikey" && tokens && isSecret(tokens.access_token)) {
    return { json, tokens, refreshedAt: Date.parse(json.last_refresh ?? "") || undefined };
  }
  if (json.OPENAI_API_KEY) return parseKey(json.OPENAI_API_KEY);
  throw new SettingError('holds no login and no API key. Run "codex login" with cli_auth_credentials_store = "file".');
}

export function parseLogin(text: string): SavedLogin {
  const content = parseAuthFile(text);
  if (typeof content !== "string") return content;
  throw new SettingError("now holds an API key in place of a login. Reload the config.");
}

/** Whether the file holds a ChatGPT login now, and not an API key or something unreadable. */
export function holdsLogin(path: string): boolean {
  try {
    new SettingFile("authFile", path, parseLogin).readSync();
    return true;
  } catch {
    return false;
  }
}

export function parseAuthKey(text: string): string {
  const content = parseAuthFile(text);
  if (typeof content === "string") return content;
  throw new SettingError("now holds a login in place of an API key. Reload the config.");
}

/** Puts `login` in the place of `saved`. A reader, or a crash, finds the old file or the new one and never a part. */
export async function saveLogin(path: string, saved: SavedLogin, { tokens, refreshedAt }: Login): Promise<void> {
  const last_refresh = new Date(refreshedAt ?? Date.now()).toISOString();
  const json = { ...saved.json, tokens: { ...saved.tokens, ...tokens }, last_refresh };
  // Renaming over a symlink would replace the link, and leave a spent token in the file that Codex reads.
  const target = await realpath(path);
  const { uid, gid } = await stat(target);
  const draft = `${target}.${randomUUID()}.tmp`;
  try {
    const file = await open(draft, "wx", 0o600);
    try {
      // A gateway that runs as root must not take the file from its owner.
      if (process.getuid?.() === 0) await file.chown(uid, gid).catch(() => {});
      await file.writeFile(`${JSON.stringify(json, null, 2)}\n`);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}
