import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "@turnpike/testkit";
import { onTestFinished } from "vitest";
import { scratchDir } from "../../test/support/index.js";

const SPOOLS = ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"];

/** Runs nginx until the test ends, with `site` in its `http` block and all its files in a scratch folder. */
export async function startNginx(site: string): Promise<void> {
  const spools = SPOOLS.map((name) => `${name}_temp_path ${name};`).join("\n");
  const dir = scratchDir({
    "nginx.conf": `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
      http { access_log off; ${spools}\n${site} }`,
  });
  const child = spawn("nginx", ["-p", dir, "-c", "nginx.conf"], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    stdio: ["ignore", "ignore", "inherit"],
  });
  await once(child, "spawn").catch((cause) => {
    throw new Error("Could not run nginx. Install it, with `apt-get install nginx-light` say.", { cause });
  });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await closed;
  });
  // It writes this file once its ports are open.
  await waitFor(() => child.exitCode !== null || existsSync(join(dir, "nginx.pid")));
  if (child.exitCode !== null) throw new Error("nginx did not start. It has printed why.");
}
