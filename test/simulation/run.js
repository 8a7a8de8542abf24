// Node 20 runs no TypeScript, so the simulation and the pipeline's source are bundled first.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { ROOT } from "../../scripts/run.js";

const outfile = join(ROOT, "node_modules/.cache/turnpike/simulation.mjs");
await build({
  entryPoints: [join(ROOT, "test/simulation/main.ts")],
  outfile,
  bundle: true,
  format: "esm",
  platform: "node",
  conditions: ["turnpike-source"],
  external: ["rxjs", "fast-check", "ws", "@toondepauw/node-zstd"],
});
await import(pathToFileURL(outfile).href);
