import { createRequire } from "node:module";
import { Command, Option } from "commander";
import { collect, parseBudget, parseDay, parseDimensions } from "./arguments.js";

const JSON_HELP = "print JSON";

/** The commands and their options. Each loads its code only when it runs, so `--help` is quick. */
export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)("../package.json");
  const program = new Command("turnpike")
    .description("A gateway that streams OpenAI Responses turns between clients and a pool of accounts.")
    .version(version)
    .showHelpAfterError("Add --help to see how it is used.")
    .exitOverride();
  const command = (name: string, description: string, parent = program): Command =>
    parent
      .command(name)
      .description(description)
      .addOption(
        new Option("-c, --config <file>", "the config (default: turnpike.yaml in this folder)").env("TURNPIKE_CONFIG"),
      );

  command("serve", "run the gateway; with no config, on OPENAI_API_KEY")
    .option("--listen <address>", "such as 127.0.0.1:8080, in place of the config's; port 0 takes a free one")
    .action(async (options) => (await import("./commands/serve.js")).serve(options));

  program
    .command("demo")
    .description("play faults through the gateway on a mock upstream; needs no key or network")
    .option("--watch", "keep traffic flowing, and serve the dashboard")
    .action(async (options) => (await import("@turnpike/demo")).runDemo(options));

  command("init", "write a config from this environment's keys or Codex login")
    .option("--force", "replace a config that is there")
    .action(async (options) => (await import("./commands/init.js")).init(options));

  command("login", 'add or renew a ChatGPT account, by running "codex login" in a private folder')
    .argument("[id]", "the account's id", "codex")
    .option("--device-auth", "log in with a code, on a machine without a browser")
    .action(async (id, options) => (await import("./commands/login.js")).login(id, options));

  command("check", "check the config, then try each account; only --live generates anything")
    .option("--offline", "contact no upstream")
    .addOption(new Option("--live [model]", "also run a few tiny turns, which cost tokens").conflicts("offline"))
    .option("--json", JSON_HELP)
    .action(async (options) => (await import("./commands/check.js")).check(options));

  command("status", "show the accounts of a running gateway")
    .option("--url <url>", "the gateway's admin address (default: from the config)")
    .option("--json", JSON_HELP)
    .action(async (options) => (await import("./commands/status.js")).status(options));

  command("usage", "show tokens and cost")
    .option("--by <list>", "any of client, team, account, model, day, month", parseDimensions, ["client"])
    .option("--from <day>", "the first UTC day, as YYYY-MM-DD", parseDay)
    .option("--to <day>", "the last UTC day", parseDay)
    .option("--json", JSON_HELP)
    .addOption(new Option("--csv", "print CSV").conflicts("json"))
    .action(async (options) => (await import("./commands/usage.js")).usage(options));

  const keys = program.command("keys").description("create, list, update and revoke keys");
  const settings = keySettings().map((option) => option.attributeName());
  withKeySettings(command("create", "make a key and print it, once", keys))
    .argument("<id>", "the client's id")
    .addOption(new Option("--admin", "a key for the dashboard, not for turns").conflicts(settings))
    .option("--json", JSON_HELP)
    .action(async (id, options) => (await import("./commands/keys.js")).createKey(id, options));
  withKeySettings(command("update", "change the settings of a key that Turnpike made", keys))
    .argument("<id>", "a client's id for all its keys, or one key's fingerprint")
    .option("--unset <list>", "settings to remove, such as models,budget", collect)
    .option("--json", JSON_HELP)
    .action(async (id, options) => (await import("./commands/keys.js")).updateKeys(id, options));
  command("list", "list the keys, without showing them", keys)
    .option("--json", JSON_HELP)
    .action(async (options) => (await import("./commands/keys.js")).listKeys(options));
  command("revoke", "revoke a key that Turnpike made", keys)
    .argument("<id>", "a client's id for all its keys, or one key's fingerprint")
    .action(async (id, options) => (await import("./commands/keys.js")).revokeKeys(id, options));

  return program;
}

function keySettings(): Option[] {
  return [
    new Option("--team <id>", "a team of the config"),
    new Option("--models <list>", "the only models it may use").argParser(collect),
    new Option("--accounts <list>", "the only accounts that may serve it").argParser(collect),
    new Option("--requests-per-minute <count>"),
    new Option("--max-concurrent <count>", "turns that may run at once"),
    new Option("--tokens-per-day <count>"),
    new Option("--budget <budget>", "such as tokens=5M/month or cost=20/day; may be repeated").argParser(parseBudget),
    new Option("--expires-at <time>", "an ISO date or time, in UTC unless it has an offset"),
  ];
}

function withKeySettings(command: Command): Command {
  for (const option of keySettings()) command.addOption(option);
  return command;
}
