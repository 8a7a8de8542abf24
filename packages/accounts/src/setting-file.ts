import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { SettingError } from "./setting-error.js";

const FIXES: Readonly<Record<string, string>> = {
  ENOENT: "does not exist. Check the path.",
  EACCES: "may not be read by this user. Check its owner and mode.",
  EISDIR: "is a directory. Name the file itself.",
};

/** A key or token, or the contents of an `auth.json`, where a path belongs. */
const PASTED_SECRET = /(^|[\\/])sk-|[{"]|[A-Za-z0-9]{24}/;

/** A file that a setting names. Reading it throws a `SettingError` that says which setting, and what is wrong. */
export class SettingFile<Content> {
  readonly path: string;
  readonly #setting: string;
  readonly #parse: (text: string) => Content;

  /** `parse` throws a `SettingError` whose message goes on from the file's name: "holds no key." */
  constructor(setting: string, path: string, parse: (text: string) => Content) {
    this.path = path;
    this.#setting = setting;
    this.#parse = parse;
  }

  readSync(): Content {
    try {
      return this.#parse(new TextDecoder().decode(readFileSync(this.path)));
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async read(): Promise<Content> {
    try {
      return this.#parse(new TextDecoder().decode(await readFile(this.path)));
    } catch (error) {
      throw this.#explain(error);
    }
  }

  #explain(error: unknown): SettingError {
    const { code = "unknown error" } = error as NodeJS.ErrnoException;
    if ((code === "ENOENT" || code === "ENAMETOOLONG") && PASTED_SECRET.test(this.path)) {
      return new SettingError(
        `${this.#setting} names no file. Its value looks like a credential, so it is not shown. Give the path of a file, or put a key in apiKey.`,
      );
    }
    const fault = error instanceof SettingError ? error.message : (FIXES[code] ?? `cannot be read (${code}).`);
    return new SettingError(`${this.#setting} ${this.path} ${fault}`);
  }
}
