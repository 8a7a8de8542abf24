export type ConfigPath = readonly (string | number)[];

export interface Problem {
  readonly path: ConfigPath;
  /** Follows the path: "must be ...", "is missing ...". It never quotes a value that could be a secret. */
  readonly message: string;
  readonly line?: number | undefined;
}

const MOST_SHOWN = 20;

/** All that is wrong with a config. The message has a line for each problem: place, cause and fix. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[], file?: string) {
    const lines = problems.slice(0, MOST_SHOWN).map(({ path, message, line }) => {
      const place = file === undefined ? "" : `${file}${line === undefined ? "" : `:${line}`}: `;
      return `${place}${formatPath(path)} ${message}`;
    });
    if (problems.length > MOST_SHOWN) lines.push(`...and ${problems.length - MOST_SHOWN} more.`);
    super(lines.join("\n"));
    this.problems = problems;
  }
}

/** Such as `accounts[0].apiKey`. */
export function formatPath(path: ConfigPath): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
  return steps.join("").replace(/^\./, "") || "The config";
}

export function throwIfAny(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new ConfigError(problems);
}
