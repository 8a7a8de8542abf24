import { createInterface } from "node:readline";
import { openStores } from "@turnpike/stores";
import { sampleTurn } from "./sample-turn.js";

// Opens stores, then runs one command for each line of input and answers with one line.
async function main([stateDir = "", userId]: string[]) {
  const levels: string[] = [];
  const log = (level: string) => () => void levels.push(level);
  if (userId) {
    // Loaded first, as the other user may not be able to read the checkout.
    await import("libsql");
    process.setuid?.(Number(userId));
  }
  const stores = await openStores({ stateDir, logger: { info: log("info"), warn: log("warn"), error: log("error") } });
  const commands: Record<string, (argument: string) => unknown> = {
    levels: () => levels,
    key: (hash) => stores.map("keys", { durable: true }).get(hash),
    turns(count) {
      for (let turn = 0; turn < Number(count); turn++) {
        stores.usage.add(sampleTurn());
        stores.counters.add("tokens", 15, Number.MAX_SAFE_INTEGER);
      }
    },
    own: (id) => stores.owners.put(id, { clientId: "ci", accountId: "a" }),
    lock: (name) => new Promise<void>((held) => stores.locks.run(name, () => new Promise(() => held()))),
    close: () => stores.close(),
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const [name = "", argument = ""] = line.split(" ");
    console.log(JSON.stringify((await commands[name]?.(argument)) ?? null));
  }
}

void main(process.argv.slice(2));
