import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { createGateway } from "@turnpike/server";
import { createGate, errors, faults, PAIRS, toolResult, transcript, waitFor } from "@turnpike/testkit";
import Database from "libsql";
import { describe, expect, it, onTestFinished } from "vitest";
import { scratchDir, startGateway, startMock } from "../support/index.js";
import { PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { bytesUnder, following, HISTORY_KEY, historyMetric, PERSIST, questionsSeen, TWO_CLIENTS } from "./persisted.js";

const NOT_FOUND = "previous_response_not_found";
const OTHER_KEY = "another-key-of-32-characters-000";

/** A gateway with a history store, which can be restarted on the same folder. */
async function startPersisting(initial = {}) {
  const [mock, stateDir] = [await startMock(), scratchDir()];
  const start = async (changes = {}) => {
    const gateway = await startGateway({
      accounts: ["a", "b"],
      history: PERSIST,
      stateDir,
      mock,
      ...initial,
      ...changes,
    });
    const client = await gateway.connect();
    const say = (parent, text, store = false) => client.turn(following(parent, text, store));
    return { ...gateway, stateDir, say, restart: (next) => gateway.close().then(() => start(next)) };
  };
  return start();
}

function openFile(stateDir) {
  const database = new Database(join(stateDir, "history.db"));
  onTestFinished(() => void database.close());
  return database;
}

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const stores = pair.client === "websocket" || pair.upstream === "websocket" ? [true, false] : [true];

  it.each(stores)("goes on after a restart, on another account, with store: %s", async (store) => {
    const before = await startPersisting({ pair });
    const second = await before.say(await before.say(undefined, "one", store), "two", store);
    const { a, mock, say } = await before.restart();
    a.always(faults.error(errors.spent()));
    expect((await say(second, "three", store)).text).toBe("Hello from b.");
    const answer = "assistant: Hello from a.";
    expect(transcript(mock.requests.at(-1).context)).toEqual(["user: one", answer, "user: two", answer, "user: three"]);
  });

  it.each(stores)("goes on after eviction when its account fails, with store: %s", async (store) => {
    const gateway = await startPersisting({ pair, limits: { maxHistory: 1, maxSends: 2 } });
    const { a, mock, say } = gateway;
    const second = await say(await say(undefined, "one", store), "two", store);
    a.always(faults.error(errors.spent()));
    expect((await say(second, "three", store)).text).toBe("Hello from b.");
    expect(questionsSeen(mock)).toEqual(["one", "two", "three"]);
    expect(await historyMetric(gateway, "misses_total")).toBe(0);
  });
});

describe.each(SOCKET_PAIRS)(`evicted conversations: ${PAIR_TITLE}`, (pair) => {
  it("stay on disk while their sockets live, and all go on once those are reset", async () => {
    const gateway = await startPersisting({ pair, limits: { maxHistory: "256KiB" } });
    const { mock, connect } = gateway;
    const texts = Array.from({ length: 20 }, (_, index) => String(index).padEnd(50_000, "."));
    const clients = await Promise.all(texts.map(() => connect()));
    const round = (parents, textOf) =>
      Promise.all(clients.map((client, index) => client.turn(following(parents[index], textOf(index)))));
    const seconds = await round(await round([], (index) => texts[index]), () => "two");
    expect(await historyMetric(gateway, "evictions_total")).toBeGreaterThan(10);
    expect([await historyMetric(gateway, "loads_total"), await historyMetric(gateway, "rebuilds_total")]).toEqual([
      0, 0,
    ]);

    mock.killSockets();
    const thirds = await round(seconds, (index) => `three ${index}`);
    expect(thirds.flatMap(({ error }) => error ?? [])).toEqual([]);
    for (const [index, { responseId }] of thirds.entries()) {
      const requests = mock.requests.filter((request) => request.responseId === responseId);
      expect(questionsSeen({ requests })).toEqual([texts[index], "two", `three ${index}`]);
    }
    expect(await historyMetric(gateway, "rebuilds_total")).toBe(20);
    expect(await historyMetric(gateway, "bytes")).toBeLessThanOrEqual(256 * 1024);
  });
});

describe("the history store", () => {
  it.each([PERSIST, undefined])("leaves no prompt, answer or key in any file, with %o", async (history) => {
    const marker = "MARKER-7f3a9c";
    const { a, say, close, stateDir } = await startPersisting({ history });
    a.always(faults.answer({ text: marker }));
    await say(await say(undefined, marker, true), marker);
    const whileOpen = bytesUnder(stateDir);
    await close();
    for (const bytes of [whileOpen, bytesUnder(stateDir)])
      expect([bytes.includes(marker), bytes.includes(HISTORY_KEY)]).toEqual([false, false]);
    expect(existsSync(join(stateDir, "history.db"))).toBe(history !== undefined);
  });

  it("gives nothing to another client", async () => {
    const before = await startPersisting({ clients: TWO_CLIENTS });
    const first = await before.say(undefined, "one");
    const gateway = await before.restart();
    const other = await gateway.connect({ key: TWO_CLIENTS[1].key });
    expect((await other.turn(following(first, "two"))).error.code).toBe(NOT_FOUND);
    expect(await historyMetric(gateway, "misses_total")).toBe(1);
  });

  it("moves a live conversation to a new key, and finds nothing under a wrong one", async () => {
    const old = await startPersisting();
    const first = await old.say(undefined, "one");
    const wrong = await old.restart({ history: { persist: true, key: OTHER_KEY } });
    expect((await wrong.say(first, "two")).error.code).toBe(NOT_FOUND);
    const both = await wrong.restart({ history: { persist: true, key: [OTHER_KEY, HISTORY_KEY] } });
    const second = await both.say(first, "two");
    const { say, mock } = await both.restart({ history: { persist: true, key: OTHER_KEY } });
    await say(second, "three");
    expect(questionsSeen(mock)).toEqual(["one", "two", "three"]);
  });

  it.each([
    ["missing", "DELETE FROM records WHERE id = 2"],
    ["skipped", "UPDATE records SET parent = 1 WHERE id = 3"],
    ["made the first", "UPDATE records SET parent = NULL WHERE id = 2"],
    ["replaced by another", "UPDATE records SET content = (SELECT content FROM records WHERE id = 1) WHERE id = 2"],
  ])("never gives a shorter context when a record is %s", async (_name, damage) => {
    const before = await startPersisting();
    const third = await before.say(await before.say(await before.say(undefined, "one"), "two"), "three");
    const { say, mock, stateDir } = await before.restart();
    openFile(stateDir).exec(damage);
    expect([(await say(third, "four")).error.code, mock.requests.length]).toEqual([NOT_FOUND, 3]);
  });

  it.each([
    [false, NOT_FOUND, ["one"]],
    [true, undefined, ["one", "two"]],
  ])(
    "falls back on the account when an evicted conversation is not there, with store: %s",
    async (store, code, seen) => {
      const { say, mock, stateDir } = await startPersisting({ limits: { maxHistory: 1 } });
      const first = await say(undefined, "one", store);
      openFile(stateDir).exec("DELETE FROM records");
      mock.killSockets();
      expect([(await say(first, "two", store)).error?.code, questionsSeen(mock)]).toEqual([code, seen]);
    },
  );

  it.each([true, false])("erases a deleted response, with store: %s", async (store) => {
    const before = await startPersisting();
    const first = await before.say(undefined, "one", store);
    const [content] = openFile(before.stateDir).prepare("SELECT hex(content) FROM records").raw().get();
    const reply = await before.fetch(`/v1/responses/${first.responseId}`, { method: "DELETE" });
    expect(await reply.json()).toMatchObject({ id: first.responseId, deleted: true });
    expect(bytesUnder(before.stateDir).includes(Buffer.from(content, "hex").subarray(20, 60))).toBe(false);
    expect((await before.say(first, "two")).error.code).toBe(NOT_FOUND);
    expect((await (await before.restart()).say(first, "two")).error.code).toBe(NOT_FOUND);
  });

  it("stays under maxSize, and keeps the latest conversations", async () => {
    const before = await startPersisting({ history: { ...PERSIST, maxSize: "1MiB" } });
    const answers = [];
    for (let index = 0; index < 40; index++) answers.push(await before.say(undefined, String(index).padEnd(100_000)));
    const { say, stateDir } = await before.restart();
    expect((await say(answers[0], "more")).error.code).toBe(NOT_FOUND);
    expect((await say(answers[39], "more")).error).toBeUndefined();
    openFile(stateDir).exec("PRAGMA wal_checkpoint(TRUNCATE)");
    expect(statSync(join(stateDir, "history.db")).size).toBeLessThan(1.25 * 2 ** 20);
  });

  it("lets a client that fills it push out only its own conversations", async () => {
    const before = await startPersisting({ clients: TWO_CLIENTS, history: { ...PERSIST, maxSize: "1MiB" } });
    const quiet = await before.say(await before.say(undefined, "one"), "two");
    const busy = await before.connect({ key: TWO_CLIENTS[1].key });
    for (let index = 0; index < 20; index++) await busy.turn(following(undefined, String(index).padEnd(100_000)));
    const { say, mock, stateDir } = await before.restart();
    await say(quiet, "three");
    expect(questionsSeen(mock)).toEqual(["one", "two", "three"]);
    expect(openFile(stateDir).prepare("SELECT count(*) FROM records").raw().get()[0]).toBeLessThan(14);
  });

  it("leaves nothing of an expired conversation in the file", async () => {
    const before = await startPersisting();
    const first = await before.say(undefined, "one".padEnd(20_000));
    const file = openFile(before.stateDir);
    const [content] = file.prepare("SELECT hex(content) FROM records").raw().get();
    file.exec("PRAGMA secure_delete = ON; UPDATE records SET saved_at = 0");
    expect((await (await before.restart()).say(first, "two")).error.code).toBe(NOT_FOUND);
    file.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    expect(bytesUnder(before.stateDir).includes(Buffer.from(content, "hex").subarray(15_000, 15_020))).toBe(false);
  });

  it.each(["chat/completions", "messages"])("saves nothing of /v1/%s, whose clients cannot name it", async (path) => {
    const { fetch, say, stateDir } = await startPersisting({ accounts: [{ id: "a", transport: "websocket" }] });
    const body = JSON.stringify({ model: "mock-model", max_tokens: 99, messages: [{ role: "user", content: "Hi." }] });
    expect((await fetch(`/v1/${path}`, { method: "POST", body })).status).toBe(200);
    await say(undefined, "This one is saved.");
    expect(openFile(stateDir).prepare("SELECT count(*) FROM records").raw().get()).toEqual([1]);
  });

  it("expires a conversation by its last turn, and not by its first", async () => {
    const before = await startPersisting({ history: { ...PERSIST, retention: "1h" } });
    const [live, idle] = [await before.say(undefined, "one"), await before.say(undefined, "idle")];
    const age = (minutes) =>
      openFile(before.stateDir).exec(`UPDATE records SET saved_at = saved_at - ${minutes * 60_000}`);
    age(40);
    const second = await before.say(live, "two");
    age(40);
    const { say, mock } = await before.restart();
    expect((await say(idle, "more")).error.code).toBe(NOT_FOUND);
    await say(second, "three");
    expect(questionsSeen(mock)).toEqual(["one", "two", "three"]);
  });

  it("serves from memory while its file cannot be used, and then saves the whole conversation", async () => {
    const stateDir = scratchDir({ "history.db": "This is no database, but it is long enough to be read as one." });
    const before = await startPersisting({ stateDir });
    const first = await before.say(undefined, "one");
    await waitFor(() => before.logs.some(({ msg }) => msg.startsWith("The history store is failing")));
    const second = await before.say(first, "two");
    const { say, mock } = await before.restart();
    await say(second, "three");
    expect(questionsSeen(mock)).toEqual(["one", "two", "three"]);
  });

  it("keeps a steer that waits for a tool's result", async () => {
    const before = await startPersisting();
    const gate = createGate();
    before.a.once([faults.answer({ text: "On it.", toolCalls: [{ name: "ls" }] }), faults.hold(gate, "firstDelta")]);
    const client = await before.connect();
    const running = client.start(following(undefined, "one"));
    const { response } = await running.next("response.created");
    client.send({ type: "response.steer", previous_response_id: response.id, input: "turn left" });
    await running.next("response.steer.accepted");
    gate.release();
    const first = await running.result;
    await waitFor(() => client.socket.events.some(({ type }) => type === "response.steer.pending"));
    const { say, mock } = await before.restart();
    await say(first, [toolResult(first.output[1], "a.txt")]);
    expect(questionsSeen(mock)).toEqual(["one", "turn left"]);
  });

  it.each([
    [{ persist: true }, /history\.key.*is missing/],
    [{ persist: true, key: "short" }, /history\.key.*32 characters/],
    [{ persist: true, key: [HISTORY_KEY, "short"] }, /history\.key\[1\].*32 characters/],
    [{ persist: true, key: `${HISTORY_KEY},${HISTORY_KEY}` }, /history\.key.*several keys in one text/],
    [{ persist: true, key: `[${HISTORY_KEY}, ${HISTORY_KEY}]` }, /history\.key.*several keys in one text/],
    [{ persist: true, key: [`${HISTORY_KEY}\n${HISTORY_KEY}`] }, /history\.key\[0\].*several keys in one text/],
    [{ persist: true, key: "a passphrase with spaces, and a comma in it" }, /history\.persist.*needs stateDir/],
    [PERSIST, /history\.persist.*needs stateDir/],
  ])("refuses the settings %o", (history, message) => {
    const accounts = [{ id: "a", kind: "openai", apiKey: "unused", baseUrl: "http://127.0.0.1:9/v1" }];
    expect(() => createGateway({ accounts, history })).toThrow(message);
  });
});
