import { join, resolve } from "node:path";
import { runInProject } from "./distribution.js";
import { ROOT } from "./programs.js";

/** Version 0.1.0. */
const RELEASED_COMMIT = "56a4c3d";

/** The command of the released version: that of the built checkout in `TURNPIKE_RELEASED`, else built in `folder`. */
export async function releasedCommand(folder: string): Promise<string> {
  const given = process.env.TURNPIKE_RELEASED;
  if (given) return resolve(given, "bin/turnpike.js");
  const archive = join(folder, "source.tar");
  await runInProject(ROOT, "git", "archive", "--output", archive, RELEASED_COMMIT).catch((cause) => {
    const advice =
      'If this clone is shallow, run "git fetch --unshallow". Or set TURNPIKE_RELEASED to a built checkout of it.';
    throw new Error(`This test needs commit ${RELEASED_COMMIT}, which git cannot find. ${advice}`, { cause });
  });
  await runInProject(folder, "tar", "--extract", "--file", archive);
  await runInProject(folder, "npm", "ci", "--no-audit", "--no-fund");
  return join(folder, "bin/turnpike.js");
}
