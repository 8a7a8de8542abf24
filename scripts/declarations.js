// Gathers the declarations that the two entry points reach into dist/types/. The workspaces are not published,
// nor is Effect installed, whose types describe the config. So each import of one becomes a relative path.
import { readFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { DIST, publish } from "./dist.js";
import { ROOT } from "./run.js";

const IMPORT = /(?<=\bfrom |\bimport\(?\s?)"(\.[^"]+|@turnpike\/[^"]+|effect\/[^"]+)"/g;
/** Most of the size of Effect's declarations, and their examples have imports. */
const DOC_COMMENT = /^ *\/\*\*.*?\*\/\n/gms;

/** Modules are named as in dist/types/, such as `core/turn.js`. A set's loop visits what is added meanwhile. */
const modules = new Set(["turnpike/index.js", "turnpike/testkit.js"]);

/**
 * @param {string} module
 * @returns {string} Where tsc wrote the module's declarations.
 */
function builtPath(module) {
  const [workspace = "", ...path] = module.split("/");
  if (workspace === "turnpike") return join(DIST, "types/turnpike", ...path);
  if (workspace === "effect") return join(ROOT, "node_modules/effect/dist", ...path);
  return join(ROOT, "packages", workspace, "dist", ...path);
}

/**
 * @param {string} specifier
 * @param {string} importer
 * @returns {string}
 */
function resolveModule(specifier, importer) {
  if (specifier.startsWith(".")) return posix.join(dirname(importer), specifier.replace(/\.ts$/, ".js"));
  if (specifier.startsWith("effect/")) return `${specifier}.js`;
  const [, workspace, ...path] = specifier.split("/");
  return `${workspace}/${path.join("/") || "index"}.js`;
}

for (const module of modules) {
  const file = module.replace(/\.js$/, ".d.ts");
  const source = readFileSync(builtPath(file), "utf8");
  const text = (module.startsWith("effect/") ? source.replace(DOC_COMMENT, "") : source).replace(
    IMPORT,
    (_, specifier) => {
      const target = resolveModule(specifier, module);
      modules.add(target);
      return `"./${posix.relative(dirname(module), target)}"`;
    },
  );
  publish(join(DIST, "types", file), text);
}
