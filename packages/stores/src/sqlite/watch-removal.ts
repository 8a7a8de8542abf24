import { statSync } from "node:fs";
import type { Logger } from "@turnpike/core";
import { Outage } from "../outage.js";

/**
 * SQLite goes on writing to a file that was deleted or replaced, with no error. Returns the check that reports this, to be
 * called from time to time. It stays quiet until it has seen a file.
 */
export function watchRemoval(path: string, logger: Logger): () => void {
  const outage = new Outage(
    logger,
    { path },
    {
      began: "The state database was removed or replaced. Until a restart, usage is lost and key changes are not seen.",
      ended: "The state database is back in its place.",
    },
  );
  let opened = inodeOf(path);
  return () => {
    const present = inodeOf(path);
    opened ??= present;
    if (present === opened) outage.end();
    else outage.begin(new Error(present === undefined ? "The file is gone." : "Another file has its name."));
  };
}

function inodeOf(path: string): bigint | undefined {
  try {
    return statSync(path, { bigint: true }).ino;
  } catch {
    return undefined;
  }
}
