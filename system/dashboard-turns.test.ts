import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { createGate, errors, faults, PAIRS } from "@turnpike/testkit";
import { hedge } from "turnpike";
import { describe, expect, it } from "vitest";
import { accountsOn, CLIENT_KEY, PAIR_TITLE, spawnGateway, startGateway, startMock } from "../test/support/index.js";
import {
  button,
  eventually,
  link,
  PHONE,
  rowNames,
  section,
  shows,
  tabTo,
  useDashboard,
  visit,
} from "./support/dashboard.js";
import { freePort } from "./support/free-port.js";

const open = useDashboard();
const timeline = (page) => page.getByRole("list", { name: "Timeline" });
const HI = { input: "hi" };

describe("what the client got", () => {
  const TROUBLES = [
    faults.error({ status: 403, message: "No." }),
    faults.error(errors.serverError()),
    faults.error({ status: 404, code: "model_not_found" }),
    faults.error(errors.unauthorized()),
    faults.error(errors.spent()),
    faults.error(errors.rateLimited(600)),
    faults.error(errors.overloaded()),
    faults.error(errors.contextTooLong()),
    faults.error(errors.contextTooLong(), { as: "failed", after: "preamble" }),
    faults.error(errors.overloaded(), { after: "firstDelta" }),
    faults.close("firstDelta"),
  ];

  /** In the page's words, from the client's side alone. */
  function wordsFor({ status, error, terminal }, via) {
    const code = error.code ? `code ${error.code}` : "no code";
    if (via !== "websocket") {
      return status === 200 ? `HTTP 200, and then an error in the stream with ${code}` : `HTTP ${status} with ${code}`;
    }
    return terminal.type === "error"
      ? `an error frame with status ${status} and ${code}`
      : `response.failed with ${code}`;
  }

  it.each([...PAIRS, { client: "json", upstream: "sse" }])(
    `is the reply that it did get: ${PAIR_TITLE}`,
    async (pair) => {
      const accounts = TROUBLES.map((_, n) => ({ id: `account-${n}`, models: [`model-${n}`] }));
      const { origin, connect, mock, summary } = await startGateway({ pair, accounts, limits: { maxSends: 1 } });
      const page = await open(origin);
      for (const [n, trouble] of TROUBLES.entries()) {
        mock.account(`account-${n}`).always(trouble);
        const result = await (await connect()).turn({ ...HI, model: `model-${n}` });
        const { id } = await summary(n);
        await visit(page, `turns/${id}`);
        await shows(section(page, "Turn")).toContain(id);
        await shows(section(page, "Turn")).toContain(`The client got ${wordsFor(result, pair.client)}.`);
      }
    },
  );

  it("is shown for a refusal and for another dialect", async () => {
    const { origin, fetch, a } = await startGateway({ limits: { maxSends: 1 } });
    a.always(faults.error(errors.serverError()));
    const post = (path, body) => fetch(path, { method: "POST", body });
    const refused = await post("/v1/responses", "{");
    const chat = await post(
      "/v1/chat/completions",
      JSON.stringify({ model: "m", messages: [{ role: "user", content: "hi" }] }),
    );

    const page = await open(origin, { view: "turns?show=refused" });
    await link(page, `Open ${refused.headers.get("x-request-id")}`).click();
    await shows(section(page, "Turn")).toContain("The client got HTTP 400 with code invalid_json.");
    await visit(page, `turns/${chat.headers.get("x-request-id")}`);
    await shows(section(page, "Turn")).toContain(`HTTP ${chat.status} with code ${(await chat.json()).error.code}`);
    await shows(section(page, "Turn")).toContain("in the chat dialect");
  });
});

describe("a turn's timeline", () => {
  it("shows a failover, and is reached by keyboard", async () => {
    const { origin, connect, a, summary } = await startGateway({ accounts: ["a", "b"] });
    a.once(faults.error(errors.overloaded()));
    await (await connect()).turn({ ...HI, model: "large" });

    const page = await open(origin, { view: "turns" });
    await shows(section(page, "Turns")).toMatch(/saved.*a → b/s);
    await tabTo(page, link(page, `Open ${(await summary()).id}`));
    await page.keyboard.press("Enter");
    await shows(timeline(page)).toMatch(
      /a\s*WebSocket.*overloaded.*b\s*WebSocket\s*new socket\s*deflate\s*full.*streaming/s,
    );
    await shows(section(page, "Turn")).toMatch(/Client\s+test\s+Model\s+large/);
  });

  it("keeps the upload, the connection and the wait for output apart", async () => {
    const { origin, url, a, summary } = await startGateway({ pair: { client: "sse", upstream: "websocket" } });
    a.once(faults.stallHandshake(1200));
    a.once(faults.hold(1200));
    const headers = { authorization: `Bearer ${CLIENT_KEY}`, expect: "100-continue" };
    const upload = request(`${url}/responses`, { method: "POST", headers }, (reply) => reply.resume());
    upload
      .on("continue", () => sleep(1200).then(() => upload.end(JSON.stringify({ model: "m", ...HI }))))
      .flushHeaders();

    const page = await open(origin, { view: `turns/${(await summary()).id}` });
    await shows(timeline(page)).toMatch(
      /Upload from the client\s+[\d.]+ s.*connect [\d.]+ s.*wait for output [\d.]+ s/s,
    );
  });

  it.each([
    ["Waiting for an account", { accounts: [{ id: "a", maxConcurrent: 1 }] }],
    ["Waiting under the key's or team's limits", { clients: [{ id: "ci", key: "key-of-ci", maxConcurrent: 1 }] }],
  ])("follows a turn to its end from the step: %s", async (step, limit) => {
    const { origin, connect, a } = await startGateway({ ...limit, timeouts: { queue: "5m" } });
    const gate = createGate();
    a.once(faults.hold(gate));
    (await connect()).start(HI);
    await gate.reached;
    (await connect()).start({ ...HI, model: "queued" });

    const page = await open(origin, { view: "turns" });
    await page.getByRole("row", { name: "queued" }).getByRole("link").click();
    await shows(section(page, "Turn")).toMatch(new RegExp(`waiting.*No output yet.*${step}`, "s"));
    gate.release();
    await shows(section(page, "Turn")).toMatch(new RegExp(`It completed.*${step}.*streaming`, "s"));
    expect((await section(page, "Turn").innerText()).match(/Waiting (for an account|under)/g)).toHaveLength(1);
  });

  it("explains a cancelled turn, an incomplete one and one that broke, none in green", async () => {
    const { origin, connect, a, summary } = await startGateway();
    a.once(faults.stall("firstDelta"));
    const left = (await connect()).start(HI);
    await left.next("response.output_text.delta");
    left.abort();
    await summary(0);
    a.once(faults.answer({ incomplete: "max_output_tokens" }));
    await (await connect()).turn(HI);
    a.once(faults.close("firstDelta"));
    await (await connect()).turn(HI);

    const page = await open(origin);
    for (const [n, why] of ["the client left", "stopped early: max output tokens", "Output had begun"].entries()) {
      await visit(page, `turns/${(await summary(n)).id}`);
      await shows(section(page, "Turn")).toContain(why);
      await shows(timeline(page)).toContain("streaming");
      expect(await page.locator(".bar.good").count()).toBe(0);
    }
  });

  it("shows a hedge, and a fallback to another model", async () => {
    const { origin, connect, a, b, summary } = await startGateway({
      accounts: ["a", "b"],
      policies: [hedge({ afterMs: 50 })],
      models: [{ match: "large", fallback: ["small"] }],
    });
    a.once(faults.stall());
    await (await connect()).turn({ ...HI, store: false });
    for (const account of [a, b])
      account.always(faults.error(errors.rateLimited(600)), ({ body }) => body.model === "large");
    await (await connect()).turn({ ...HI, model: "large" });

    const page = await open(origin, { view: `turns/${(await summary(0)).id}` });
    await shows(timeline(page)).toMatch(/another attempt gave output first.*b\s*hedge/s);
    await visit(page, `turns/${(await summary(1)).id}`);
    await shows(section(page, "Turn")).toContain("small, in place of large");
  });

  it("says that a running turn is gone once the gateway has restarted", async () => {
    const mock = await startMock();
    mock.account("a").always(faults.stall());
    const first = await spawnGateway({ config: { accounts: accountsOn(mock, ["a"]), listen: await freePort() } });
    (await first.connect()).start(HI);
    const [list, detail] = [await open(first.origin, { view: "turns" }), await open(first.origin, { view: "turns" })];
    await detail.getByRole("link", { name: /^Open/ }).click();
    await shows(section(detail, "Turn")).toContain("running");
    await shows(list.getByRole("table")).toContain("running");

    await first.stop("SIGKILL");
    await spawnGateway({ dir: first.dir });
    await shows(detail.getByRole("main")).toContain("This turn is gone");
    await shows(list.getByRole("table")).toContain("gone");
  });
});

describe("the list of turns", () => {
  it("keeps its view through a reload, Back and a colleague's sign-in, and copies an id", async () => {
    const { origin, connect, a, summary } = await startGateway();
    a.once(faults.error(errors.contextTooLong()));
    await (await connect()).turn({ ...HI, model: "wanted" });
    await (await connect()).turn(HI);
    const { id } = await summary();

    const page = await open(origin, { view: "turns", permissions: ["clipboard-read"] });
    await page.getByRole("radio", { name: "Failed" }).check();
    await page.getByLabel("Find by request id").pressSequentially("wanted");
    await link(page, `Open ${id}`).click();
    await page.reload();
    await button(page, "Copy the request id").click();
    expect(await page.evaluate("navigator.clipboard.readText()")).toBe(id);
    await shows(section(await open(origin, { view: page.url().split("#")[1] }), "Turn")).toContain(id);

    await page.goBack();
    expect(await page.getByLabel("Find by request id").inputValue()).toBe("wanted");
    expect(await page.getByRole("radio", { name: "Failed" }).isChecked()).toBe(true);
    await page.goBack();
    await eventually(() => page.getByLabel("Find by request id").inputValue()).toBe("");
  });

  it("reaches all 150 turns of a socket, whose text can be selected", async () => {
    const { origin, connect, summary } = await startGateway();
    const client = await connect();
    for (let n = 0; n < 150; n++) await client.turn({ ...HI, model: `model-${n}` });
    const page = await open(origin, { view: `turns?search=${(await summary()).connectionId}&page=7` });
    await button(page, "Next").click();
    await shows(section(page, "Turns")).toContain("141–150 of 150");
    await page.getByText("model-0", { exact: true }).click({ clickCount: 3 });
    expect(await page.evaluate("getSelection().toString().trim()")).toBe("model-0");
  });

  it("finds a turn under another filter, by the upstream's request id and by team", async () => {
    const clients = [{ id: "test", key: CLIENT_KEY, team: "platform" }];
    const { origin, connect, summary } = await startGateway({ clients, teams: [{ id: "platform" }] });
    await (await connect({ via: "sse" })).turn(HI);
    const { id, attempts } = await summary();
    const page = await open(origin);
    for (const query of [
      `show=failed&search=${id}`,
      "search=nothing",
      `search=${attempts[0].upstreamRequestId}`,
      "search=nothing",
      "search=platform",
    ]) {
      await visit(page, `turns?${query}`);
      await shows(section(page, "Turns")).toContain(query.endsWith("nothing") ? "No turn matches" : id.slice(0, 12));
    }
  });

  it("stands still on a touch screen until the latest are asked for", async () => {
    const { origin, connect } = await startGateway();
    await (await connect()).turn(HI);
    const page = await open(origin, { ...PHONE, view: "turns" });
    const firstRow = page.getByRole("link", { name: /^Open/ });
    const place = await firstRow.boundingBox();
    await (await connect()).turn(HI);
    await eventually(() => button(page, "Show latest").getAttribute("aria-disabled")).toBe("false");
    expect(await firstRow.boundingBox()).toEqual(place);
    await button(page, "Show latest").tap();
    await eventually(() => rowNames(page)).toHaveLength(2);
  });

  it("charts turns, and not the listing of models", async () => {
    const { origin, connect, fetch, summary } = await startGateway();
    await fetch("/v1/models");
    await (await connect()).turn(HI);
    await summary(1);
    await shows((await open(origin)).getByRole("figure").first()).toMatch(/^Turns\s+1 in all/);
  });
});
