import { Command, InvalidArgumentError, Option } from "commander";

export interface Options {
  readonly rows?: string[];
  readonly contenders?: string[];
  readonly runs: number;
  readonly seconds: number;
  readonly warmUp: number;
  readonly rivals?: string;
  readonly baseline?: string;
  readonly profile?: boolean;
  readonly write?: boolean;
  readonly list?: boolean;
}

export function readOptions(): Options {
  const list = (text: string): string[] => text.toLowerCase().split(",");
  return new Command("npm run bench --")
    .option(
      "--rows <list>",
      "sections (core, link, dialects, team, wide), row ids, or their first words (default: all)",
      list,
    )
    .option(
      "--contenders <list>",
      "of turnpike, baseline, relay, nginx, portkey, litellm (default: all installed)",
      list,
    )
    .option("--runs <count>", "runs of each contender", positive, 3)
    .option("--seconds <seconds>", "the length of a timed run", positive, 1.5)
    .option("--warm-up <seconds>", "load before the first run", positive, 4)
    .addOption(new Option("--rivals <folder>", "where Portkey and LiteLLM are installed").env("TURNPIKE_RIVALS"))
    .option("--baseline <folder>", "another built checkout of Turnpike, to run in the core rows too")
    .addOption(new Option("--profile", "profile Turnpike, and print its top functions").conflicts("write"))
    .option("--write", "merge the rows into bench/results.jsonl, docs/performance.md and its chart")
    .option("--list", "list the rows")
    .parse()
    .opts();
}

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("It must be a number above 0.");
}
