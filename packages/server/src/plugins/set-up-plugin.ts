import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ConfigError, type ConfigPath, resolvePath, suggest, throwIfAny } from "@turnpike/config";
import { settleWithin } from "@turnpike/core";
import type { Scope } from "effect/Scope";
import { onClose } from "../scope.js";
import type { Plugin, PluginContext, PluginParts } from "./plugin.js";

export interface PluginEntry {
  /** A file, or a package that is installed beside the config. */
  readonly module: string;
  readonly options?: unknown;
}

const PART_TYPES: Readonly<Record<keyof PluginParts, string>> = {
  policy: "function",
  accountPolicy: "function",
  strategy: "function",
  transports: "object",
  observer: "object",
  close: "function",
};
/** With the default drain, this fits into the stop times of the systemd unit and the Kubernetes manifest. */
const CLOSE_WAIT_MS = 10_000;

/** Imports one plug-in, checks its options and runs its `setup`. `path` is the entry's place in the config, and `scope` gets its `close`. */
export async function setUpPlugin(
  { module, options }: PluginEntry,
  baseDir: string,
  path: ConfigPath,
  { scope, logger }: PluginContext & { readonly scope: Scope },
): Promise<PluginParts & { readonly name: string }> {
  const refuse = (message: string): never => {
    throw new ConfigError([{ path: [...path, "module"], message }]);
  };
  const plugin = await importDefault(module, baseDir).catch((error) =>
    refuse(`could not be loaded: ${describe(error, [])}${adviceOn(error)}`),
  );
  if (typeof plugin?.setup !== "function") {
    return refuse("is not a plug-in. Write: export default definePlugin({ setup: (options) => ({ policy }) }).");
  }
  const checked = await checkOptions(plugin, options, [...path, "options"]);
  const parts = await (async () => plugin.setup(checked, { logger }))().catch((error) =>
    refuse(`failed in its setup: ${describe(error, options)}`),
  );
  const name = plugin.name ?? module;
  if (typeof parts?.close === "function") {
    onClose(scope, async () => {
      const closing = (async () => parts.close?.())().then(
        () => true,
        (error) => {
          logger.error({ plugin: name, cause: describe(error, options) }, "A plug-in failed to close.");
          return true;
        },
      );
      if (await settleWithin(CLOSE_WAIT_MS, closing)) return;
      logger.error(
        { plugin: name },
        `A plug-in has not closed after ${CLOSE_WAIT_MS / 1000} s, and is not waited for.`,
      );
    });
  }
  const names = Object.keys(PART_TYPES);
  if (typeof parts !== "object" || !parts)
    refuse(`must return an object from setup, with any of: ${names.join(", ")}.`);
  for (const [key, part] of Object.entries(parts)) {
    const type = PART_TYPES[key as keyof PluginParts];
    if (!type) refuse(`returned "${key}" from setup, which is not known. ${suggest(key, names)}`);
    if (part !== undefined && typeof part !== type) refuse(`returned "${key}", whose type is not ${type}.`);
  }
  if (parts.observer !== undefined && typeof parts.observer?.ended !== "function") {
    refuse('returned an observer without "ended". Write: observer: { ended(summary) { ... } }.');
  }
  return { ...parts, name };
}

async function importDefault(module: string, baseDir: string): Promise<Plugin<unknown> | undefined> {
  const file = resolvePath(baseDir, module);
  if (/^[./~]|^[^@/]+\.[cm]?[jt]s$/.test(module) || (/\.[cm]?[jt]s$/.test(module) && existsSync(file))) {
    if (!existsSync(file)) throw new Error(`there is no file ${file}. A path starts at the config's folder.`);
    return (await import(pathToFileURL(file).href)).default;
  }
  // Node's own `import.meta.resolve` would look beside Turnpike, not beside the config.
  const { resolve } = await import("import-meta-resolve");
  return (await import(resolve(module, pathToFileURL(join(baseDir, "/")).href))).default;
}

/** Node names the cause of a failed import, but not the fix. */
function adviceOn(error: NodeJS.ErrnoException | undefined): string {
  if (error?.code === "ERR_UNKNOWN_FILE_EXTENSION") return ". Compile it to JavaScript, and name the .js file.";
  if (error?.code !== "ERR_MODULE_NOT_FOUND" || !error.message.includes("find package")) return "";
  return error.message.includes("package 'turnpike'")
    ? ". A global install cannot be imported: install Turnpike's tarball in the plug-in's project too."
    : '. Install it in that project, or for a file, start the path with "./".';
}

async function checkOptions(
  { options: schema }: Plugin<unknown>,
  options: unknown,
  path: ConfigPath,
): Promise<unknown> {
  const refusal = (message: string): ConfigError => new ConfigError([{ path, message }]);
  if (!schema) {
    if (Object.keys(options ?? {}).length === 0) return undefined;
    throw refusal('are given, but the plug-in takes none. Remove them, or give the plug-in an "options" schema.');
  }
  if (!schema["~standard"]) {
    throw refusal("cannot be checked: the plug-in's schema is not a Standard Schema. Effect has toStandardSchemaV1.");
  }
  const result = await schema["~standard"].validate(options ?? {});
  throwIfAny(
    (result.issues ?? []).map((issue) => ({
      path: [
        ...path,
        ...((issue.path ?? []).map((step) => (typeof step === "object" ? step.key : step)) as ConfigPath),
      ],
      message: `is refused by the plug-in: ${describe(issue, options)}`,
    })),
  );
  return "value" in result ? result.value : undefined;
}

/** Some schema libraries quote the value, and any long option may be a secret. */
function describe(error: unknown, options: unknown): string {
  const message = String((error as Error | undefined)?.message ?? error);
  return textsIn(options).reduce((shown, text) => (text.length < 8 ? shown : shown.replaceAll(text, "...")), message);
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value ? Object.values(value).flatMap(textsIn) : [];
}
