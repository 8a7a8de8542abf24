import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Options } from "../options.js";
import { findProgram } from "../rig/find-program.js";
import type { Contender } from "./contender.js";
import { litellm } from "./litellm.js";
import { nginx } from "./nginx.js";
import { portkey } from "./portkey.js";
import { relay } from "./relay.js";
import { BASELINE, turnpike } from "./turnpike.js";

/** Those that are named, or else all that are installed. */
export function chooseContenders(
  { contenders: names, rivals, baseline }: Options,
  profileDir: string | undefined,
): Contender[] {
  const nginxProgram = findProgram("nginx");
  const installed = [
    turnpike(profileDir),
    ...(baseline ? [baselineIn(baseline)] : []),
    relay,
    ...(nginxProgram ? [nginx(nginxProgram)] : []),
  ];
  if (rivals) installed.push(...rivalsIn(rivals));
  const named = (name: string): Contender => {
    const found = installed.find((contender) => contender.name.toLowerCase() === name);
    if (found) return found;
    const choices = installed.map((contender) => contender.name).join(", ");
    throw new Error(`"${name}" is not installed. Choose from ${choices}, or see bench/README.md.`);
  };
  return names?.map(named) ?? installed;
}

function baselineIn(folder: string): Contender {
  if (!existsSync(resolve(folder, "dist"))) throw new Error(`${folder} is not a built checkout. Run npm ci in it.`);
  return { ...turnpike(undefined, { bin: resolve(folder, "bin/turnpike.js") }), name: BASELINE };
}

function rivalsIn(folder: string): Contender[] {
  const script = resolve(folder, "portkey/node_modules/@portkey-ai/gateway/build/start-server.js");
  const program = resolve(folder, "litellm/bin/litellm");
  const found = [...(existsSync(script) ? [portkey(script)] : []), ...(existsSync(program) ? [litellm(program)] : [])];
  if (found.length > 0) return found;
  throw new Error(`${folder} holds neither portkey/ nor litellm/. bench/README.md shows how to install them.`);
}
