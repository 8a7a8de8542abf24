import { readFile } from "node:fs/promises";
import { faults, waitFor } from "@turnpike/testkit";
import { memoryStores } from "turnpike";
import { describe, expect, it, onTestFinished } from "vitest";
import { completed } from "../packages/ops/test/fixtures.js";
import { accountsOn, spawnGateway, startGateway, startMock } from "../test/support/index.js";
import { button, eventually, link, PHONE, rowNames, section, shows, useDashboard, visit } from "./support/dashboard.js";
import { startRedis } from "./support/redis-server.js";

const open = useDashboard();

describe("usage", () => {
  async function startWithUsage() {
    const stores = memoryStores();
    const add = (clientId, day, total, changes) => {
      const tokens = { input: total, cached: 0, output: 0, reasoning: 0, total };
      stores.usage.add(completed({ clientId, startedAt: Date.parse(day), tokens, ...changes }));
    };
    add("ci", "2026-03-01", 300, { cost: 6.1 });
    add("=cmd()", "2026-03-04", 200, { cost: 15070.01, estimated: true });
    add("zoë", "2026-03-05", 100, { cost: 0.015 });
    add("later", "2026-04-01", 900);
    return startGateway({ stores });
  }
  const MARCH = "usage?from=2026-03-01&to=2026-03-31";

  it("is for any dates, sorted by any column, with a total, a chart and one format for costs", async () => {
    const page = await open((await startWithUsage()).origin, { view: "usage" });
    await page.getByLabel("From").fill("2026-03-01");
    await page.getByLabel("To", { exact: true }).fill("2026-03-31");
    await eventually(() => rowNames(page)).toEqual(["ci", "=cmd()", "zoë"]);
    await shows(page.locator("tfoot")).toMatch(/Total\s+1 estimated 600.*15,076\.1250/s);
    await shows(page.getByRole("figure").first()).toMatch(/Tokens by day\s+600 in all/);

    await button(page, "Cost").click();
    await shows(page.locator("tbody")).toMatch(/15,070\.0100.*6\.1000.*0\.0150/s);
    await button(page, "Cost").click();
    await page.reload();
    await eventually(() => rowNames(page)).toEqual(["zoë", "ci", "=cmd()"]);
  });

  it("is downloaded as CSV in which a name is no formula", async () => {
    const page = await open((await startWithUsage()).origin, { view: MARCH });
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download CSV").click()]);
    expect(download.suggestedFilename()).toBe("turnpike-usage-by-client-2026-03-01-to-2026-03-31.csv");
    const lines = (await readFile(await download.path(), "utf8")).trimEnd().split("\r\n");
    expect(lines.map((line) => line.split(",")[0])).toEqual(["\uFEFFclient", "'=cmd()", "ci", "zoë"]);
    expect(lines[2]).toBe("ci,1,0,0,0,300,0,0,0,300,6.1");
  });

  it("shows no old rows under a new heading when the read fails", async () => {
    const page = await open((await startWithUsage()).origin, { view: MARCH });
    await eventually(() => rowNames(page)).toHaveLength(3);
    await page.route("**/api/usage*", (route) => route.fulfill({ status: 500 }));
    await page.getByRole("radio", { name: "Model" }).check();
    await shows(page.getByRole("alert")).toContain("status 500");
    expect(await rowNames(page)).toEqual([]);
    await page.unrouteAll();
    await eventually(() => rowNames(page)).toEqual(["small"]);
  });
});

describe("keys", () => {
  it("have their bad values named by the form's own labels", async () => {
    const page = await open((await startGateway()).origin, { view: "keys" });
    await link(page, "New key").click();
    const typed = { Client: "laptop", "Turns at once": "many", "Tokens a month": "5M", "Cost a month": "$50" };
    for (const [label, text] of Object.entries(typed)) await page.getByLabel(label, { exact: true }).fill(text);
    await button(page, "Create key").click();
    await shows(page.getByRole("alert")).toMatch(/^"Turns at once" must be.*"Cost a month" must be an amount/s);
  });

  it("are made, used, changed and revoked across two replicas, by touch", async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.close());
    const mock = await startMock();
    mock.account("a").always(faults.answer({ text: "Hello.", usage: { input: 600, output: 400 } }));
    const config = { accounts: accountsOn(mock, ["a"]), redis: redis.url };
    const [one, two] = await Promise.all([spawnGateway({ config }), spawnGateway({ config })]);
    await waitFor(() => redis.command("pubsub", "numsub", "turnpike:news:0").endsWith("\n2"));

    const page = await open(one.origin, { ...PHONE, view: "keys" });
    await link(page, "New key").tap();
    await page.getByLabel("Client", { exact: true }).fill("laptop");
    await page.getByLabel("Tokens a day").fill("lots");
    await button(page, "Create key").tap();
    await shows(page.getByRole("alert")).toContain('"Tokens a day" must be a whole number');
    await page.getByLabel("Tokens a day").fill("4k");
    await button(page, "Create key").tap();
    await shows(section(page, "New key")).toContain("shown only this once");
    const [key] = /tpk_\w+/.exec(await section(page, "New key").innerText());
    const statusOnOther = async (path = "/v1/usage", init = {}) =>
      (await two.fetch(path, { ...init, headers: { authorization: `Bearer ${key}` } })).status;
    const turnOnOther = (model) =>
      statusOnOther("/v1/responses", { method: "POST", body: JSON.stringify({ model, input: "hi" }) });
    await eventually(statusOnOther).toBe(200);
    expect(await turnOnOther("large")).toBe(200);

    await link(page, "Done").tap();
    await shows(section(page, "Key")).toContain("1K of 4K used");
    expect(await page.content()).not.toContain(key);
    const keyView = page.url().split("#")[1];
    await visit(page, "usage");
    await eventually(() =>
      button(page, "Refresh")
        .tap()
        .then(() => section(page, "Usage").innerText()),
    ).toMatch(/laptop\s+1,000/);

    await visit(page, keyView);
    await page.getByLabel("Models").fill("small, tiny");
    await button(page, "Save limits").tap();
    await shows(section(page, "Key")).toMatch(/models small, tiny.*of 4K used.*Saved\./s);
    await eventually(() => turnOnOther("large")).toBe(403);

    await button(page, "Revoke key…").tap();
    await button(page, "Keep it").tap();
    expect(await statusOnOther()).toBe(200);
    await button(page, "Revoke key…").tap();
    await button(page, "Revoke").tap();
    await shows(page.getByRole("main")).toContain("The key is revoked");
    await eventually(statusOnOther).toBe(401);
  });

  it("of the config are shown, and cannot be edited", async () => {
    const page = await open((await startGateway()).origin, { view: "keys" });
    await link(page, "test").click();
    await shows(section(page, "Key")).toContain("Change it in the config.");
    expect(await page.getByRole("textbox").count()).toBe(0);
  });
});
