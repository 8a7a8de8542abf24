import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Looks on PATH, and in /usr/sbin, which an ordinary user's PATH leaves out. */
export function findProgram(name: string): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}
