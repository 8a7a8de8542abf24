import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, mkdtemp, realpath, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { inheritOwner, makeFolder } from "@turnpike/stores";

/** Runs `codex login` in a folder of its own, so the user's Codex stays as it is. Only a success replaces `authFile`. */
export async function codexLogin(authFile: string, args: readonly string[]): Promise<void> {
  const target = await realpath(authFile).catch(() => authFile);
  makeFolder(dirname(target), 0o700);
  const home = await mkdtemp(join(dirname(target), ".login-"));
  try {
    // Codex may otherwise put the login in the system's keyring.
    await writeFile(join(home, "config.toml"), 'cli_auth_credentials_store = "file"\n');
    await runCodex(["login", ...args], home);
    const written = join(home, "auth.json");
    if (!existsSync(written)) throw new Error('"codex login" ended without saving a login. Nothing was changed.');
    await chmod(written, 0o600);
    inheritOwner(written, existsSync(target) ? target : dirname(target));
    await rename(written, target);
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}

async function runCodex(args: readonly string[], home: string): Promise<void> {
  const options = { stdio: "inherit", env: { ...process.env, CODEX_HOME: home } } as const;
  // On Windows npm installs codex.cmd, which only a shell can start. The arguments are fixed words, not the user's.
  const codex =
    process.platform === "win32"
      ? spawn(["codex", ...args].join(" "), { ...options, shell: true })
      : spawn("codex", args, options);
  // Outliving Codex on Ctrl-C is what lets its folder be removed.
  const passOn = (signal: NodeJS.Signals): boolean => codex.kill(signal);
  process.once("SIGINT", passOn).once("SIGTERM", passOn);
  const [code, signal] = await once(codex, "exit").catch((error) => {
    throw new Error(`The "codex" command cannot be run (${error.code}). Install it: npm install -g @openai/codex`);
  });
  if (code !== 0) throw new Error(`"codex login" ended with ${signal ?? `exit code ${code}`}. Nothing was changed.`);
}
