import { existsSync, lchownSync, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";

/**
 * Gives what root has just made to the owner of `model`, by default its folder. The gateway often runs as another
 * user, who could not open it otherwise. It does nothing for any other user, or where owners cannot be changed.
 */
export function inheritOwner(path: string, model: string = dirname(path)): void {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = statSync(model);
  try {
    lchownSync(path, uid, gid);
  } catch {
    // A container's root may lack the right, and the file is still of use to root.
  }
}

/** Makes a folder and those that are missing above it, each with the owner of its parent. */
export function makeFolder(path: string, mode?: number): void {
  if (existsSync(path)) return;
  if (dirname(path) !== path) makeFolder(dirname(path), mode);
  // Recursive, so that it is no error if another process has just made it.
  if (mkdirSync(path, { recursive: true, mode })) inheritOwner(path);
}
