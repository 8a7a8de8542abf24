// Bundles the workspaces' source into dist/. It checks no types: `npm run build` does that first.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { DIST, publish } from "./dist.js";
import { licensesOf } from "./licenses.js";
import { ROOT, run } from "./run.js";

/**
 * These are installed beside Turnpike. Any other library is copied into the bundle, trimmed to what is used. Never do
 * that to rxjs or @opentelemetry/api, which users' code must share.
 */
const INSTALLED = Object.keys(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).dependencies);
/** For the copied libraries that are CommonJS, and require Node's own modules. */
const REQUIRE =
  'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);';
const DASHBOARD = join(ROOT, "apps/dashboard");

/** @returns {Promise<void>} */
async function bundleCode() {
  // One build with splitting gives every entry point the same copy of core, and keeps `import()` lazy.
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: {
      index: "src/index.ts",
      testkit: "src/testkit.ts",
      cli: "packages/cli/src/main.ts",
    },
    outdir: DIST,
    chunkNames: "[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    // Only a library's ES modules can be trimmed, and give `import()` their named exports.
    conditions: ["turnpike-source", "module"],
    mainFields: ["module", "main"],
    external: INSTALLED,
    banner: { js: REQUIRE },
    metafile: true,
    write: false,
  });
  // Chunks go first, so that an entry point never names a file that is not there yet.
  const chunksFirst = outputFiles.toSorted((a, b) => Number(isChunk(b.path)) - Number(isChunk(a.path)));
  for (const { path, contents } of chunksFirst) publish(path, contents);
  publish(join(DIST, "third-party-licenses.txt"), licensesOf(Object.keys(metafile.inputs)));
}

/**
 * @param {string} path
 * @returns {boolean}
 */
function isChunk(path) {
  return /-[A-Z0-9]{8}\.js$/.test(path);
}

// The dashboard is imported as its build: one module that holds its files.
if (!existsSync(join(DASHBOARD, "dist/index.js"))) run("npm", ["run", "build"], { cwd: DASHBOARD });
await bundleCode();
