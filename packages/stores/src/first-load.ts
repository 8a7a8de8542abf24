import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { inheritOwner } from "./ownership.js";
import type { LocalState } from "./sqlite/local-state.js";

/**
 * Whether a state folder has ever loaded the replicas' keys from Redis. A file says so, and holds the database's id,
 * so that it does not speak for a database that has been replaced.
 */
export class FirstLoad {
  readonly #path: string;
  readonly #local: LocalState;
  #isDone = false;
  #recorded: Promise<void> | undefined;

  private constructor(path: string, local: LocalState) {
    this.#path = path;
    this.#local = local;
  }

  static async read(stateDir: string, local: LocalState): Promise<FirstLoad> {
    const load = new FirstLoad(join(stateDir, "keys-loaded"), local);
    load.#isDone = (await readFile(load.#path, "utf8").catch(() => "")) === local.owners.id;
    return load;
  }

  get isDone(): boolean {
    return this.#isDone;
  }

  complete(): void {
    // A failing disk is reported by the database. Without the file, the next start waits for Redis again.
    if (!this.#isDone) this.#recorded = this.#record().catch(() => {});
    this.#isDone = true;
  }

  async close(): Promise<void> {
    await this.#recorded;
  }

  async #record(): Promise<void> {
    const { id } = this.#local.owners;
    if (id === undefined || !(await this.#local.saveEntries())) return;
    await writeFile(this.#path, id, { mode: 0o600 });
    inheritOwner(this.#path);
  }
}
