// Bundles the workspaces' source into dist/. It checks no types: `npm run build` does that first.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { DIST, publish } from "./dist.js";
import { ROOT, run } from "./run.js";

/** Libraries that load much faster from one trimmed file. Never rxjs: users' policies must share its classes. */
const INLINED = ["effect"];
const DASHBOARD = join(ROOT, "apps/dashboard");

/** @returns {Promise<void>} */
async function bundleCode() {
  const isInlined = new RegExp(`^(@turnpike|${INLINED.join("|")})(/|$)`);
  // One build with splitting gives every entry point the same copy of core, and keeps `import()` lazy.
  const { outputFiles } = await build({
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
    conditions: ["turnpike-source"],
    write: false,
    plugins: [
      {
        name: "external-libraries",
        setup: (bundler) =>
          bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
            kind === "entry-point" || isInlined.test(path) ? undefined : { external: true },
          ),
      },
    ],
  });
  // Chunks go first, so that an entry point never names a file that is not there yet.
  const chunksFirst = outputFiles.toSorted((a, b) => Number(isChunk(b.path)) - Number(isChunk(a.path)));
  for (const { path, contents } of chunksFirst) publish(path, contents);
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
