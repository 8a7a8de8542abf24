import type { Options } from "../options.js";
import { findProgram } from "../rig/find-program.js";
import type { Contender } from "./contender.js";
import { nginx } from "./nginx.js";
import { relay } from "./relay.js";
import { turnpike } from "./turnpike.js";

/** Those that are named, or else all that are installed. */
export function chooseContenders({ contenders: names }: Options, profileDir: string | undefined): Contender[] {
  const nginxProgram = findProgram("nginx");
  const installed = [turnpike(profileDir), relay, ...(nginxProgram ? [nginx(nginxProgram)] : [])];
  const named = (name: string): Contender => {
    const found = installed.find((contender) => contender.name.toLowerCase() === name);
    if (found) return found;
    const choices = installed.map((contender) => contender.name).join(", ");
    throw new Error(`"${name}" is not installed. Choose from ${choices}, or see docs/performance.md.`);
  };
  return names?.map(named) ?? installed;
}
