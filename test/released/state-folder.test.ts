import { join } from "node:path";
import Database from "libsql";
import { describe, expect, it } from "vitest";
import { runTurnpike, scratchDir, writeConfig } from "../support/index.js";
import { captured, fixture, itOpensWhole, startOn } from "./opens-whole.js";

const restore = () => ({ stateDir: scratchDir({ "state.db": fixture("state.db") }) });

describe("a state folder of version 0.1.0", () => {
  itOpensWhole(restore);

  it.each(["turns", "owners"])("keeps every row and column of %s", async (table) => {
    const rowsIn = ({ stateDir }) => new Database(join(stateDir, "state.db")).prepare(`SELECT * FROM ${table}`).all();
    const state = restore();
    await (await startOn(state)).close();
    const released = rowsIn(restore());
    expect(released.length).toBeGreaterThan(5);
    expect(rowsIn(state)).toMatchObject(released);
  });

  it("lists its keys as that version did", async () => {
    const dir = scratchDir();
    const accounts = [{ id: "main", kind: "openai", apiKey: "unused", baseUrl: "http://127.0.0.1:1/v1" }];
    writeConfig(dir, { ...captured.settings, ...restore(), accounts, clients: [] });
    expect(JSON.parse((await runTurnpike(["keys", "list", "--json"], { dir })).stdout)).toEqual(captured.listedKeys);
  });
});
