import { execFile } from "node:child_process";
import { cpSync, existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { shellCommandsIn } from "../../test/support/shell-commands.js";
import { ROOT } from "./programs.js";

const README_COMMANDS = shellCommandsIn(join(ROOT, "README.md"));
const PACK_AT = README_COMMANDS.indexOf("npm pack");
/** The arguments of the README's `npm ci && npm pack && npm install --global FILE`. */
const [CI = [], PACK = [], INSTALL = []] = README_COMMANDS.slice(PACK_AT - 1).map((line) => line.split(" ").slice(1));

/** What to give `npm install`. */
export interface Distribution {
  tarball: string;
  git: string;
}

export interface Installation {
  /** A project in which `turnpike` can be imported. */
  project: string;
  /** The path of the `turnpike` command. */
  command: string;
}

/** Keeps the developer's registry settings, but not what npm tells its scripts about this checkout. */
export async function runInProject(cwd: string, program: string, ...args: string[]): Promise<string> {
  const { npm_config_local_prefix: _, PATH = "", ...env } = process.env;
  const ownTools = PATH.split(":").filter((folder) => !folder.startsWith(join(ROOT, "node_modules")));
  // A global install from git makes npm warn once for each file that it was unpacking.
  const options = { cwd, env: { ...env, PATH: ownTools.join(":") }, maxBuffer: Infinity };
  return (await promisify(execFile)(program, args, options)).stdout;
}

/** Commits the working tree, as it is now, to a new repository under `folder`, and packs that as the README says. */
export async function distribute(folder: string): Promise<Distribution> {
  const source = join(folder, "source");
  const files = await runInProject(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0")) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(source, file));
  }
  await runInProject(source, "git", "init");
  await runInProject(source, "git", "add", ".");
  const settings = ["user.name=Test", "user.email=test@localhost", "commit.gpgsign=false"];
  await runInProject(
    source,
    "git",
    ...settings.flatMap((setting) => ["-c", setting]),
    "commit",
    "--message",
    "Snapshot",
  );

  await runInProject(source, "npm", ...CI, "--no-audit");
  await runInProject(source, "npm", ...PACK);
  return { tarball: join(source, INSTALL.at(-1) ?? ""), git: `git+${pathToFileURL(source)}` };
}

/** Installs under `folder`, either as the README says but with a prefix of its own, or as a dependency of a copy of system/consumer. */
export async function install(spec: string, folder: string, { global }: { global: boolean }): Promise<Installation> {
  const [project, prefix] = [join(folder, "project"), join(folder, "prefix")];
  cpSync(join(ROOT, "system/consumer"), project, { recursive: true });
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  const command = global ? [...INSTALL.slice(0, -1), "--prefix", prefix] : ["install"];
  await runInProject(project, "npm", ...command, "--no-audit", spec);

  const modules = join(project, "node_modules");
  if (!global) return { project, command: join(modules, ".bin/turnpike") };
  await runInProject(project, "npm", "install", "--no-audit", "@types/node@20");
  // What `npm link turnpike` does.
  symlinkSync(join(prefix, "lib/node_modules/turnpike"), join(modules, "turnpike"));
  return { project, command: join(prefix, "bin/turnpike") };
}
