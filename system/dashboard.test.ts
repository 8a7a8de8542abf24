import { once } from "node:events";
import { createServer } from "node:http";
import { createGate, errors, faults } from "@turnpike/testkit";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { ADMIN_KEY, CLIENT_KEY, startGateway } from "../test/support/index.js";
import { launchChromium } from "./support/browser.js";

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Opens the dashboard. Every test also fails on a script error, a policy violation or a request to another origin. */
async function open(origin, { key = ADMIN_KEY, path = "/admin", ...options } = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(20_000);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (line) => /Content Security Policy/i.test(line.text()) && problems.push(line.text()));
  page.on("request", (request) => new URL(request.url()).origin !== origin && problems.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  await page.goto(origin + path);
  await page.locator("input:focus").waitFor();
  await page.keyboard.type(key);
  await page.keyboard.press("Enter");
  return page;
}

const section = (page, name) => page.getByRole("region", { name });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const shows = (locator) => expect.poll(() => locator.innerText(), { timeout: 20_000 });

async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if (await target.evaluate((element) => element === document.activeElement)) return;
  }
  throw new Error(`The keyboard does not reach ${target}.`);
}

async function serve(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe("the dashboard", () => {
  it("turns a client key away, and keeps the admin key until sign-out", async () => {
    const page = await open((await startGateway()).origin, { key: CLIENT_KEY });
    await shows(page.getByRole("alert")).toContain("not the admin key");
    await page.getByLabel("Admin key").fill(` ${ADMIN_KEY} `);
    await page.keyboard.press("Enter");
    await shows(section(page, "Turns")).toContain("No turns yet");

    await page.reload();
    await button(page, "Sign out").click();
    await page.reload();
    await shows(page.getByRole("main")).toContain("Admin key");
  });

  it("pauses and resumes an account by keyboard alone", async () => {
    const { origin, connect } = await startGateway({ accounts: ["a", "b"] });
    const answer = async (input) => (await (await connect()).turn({ input })).text;
    const page = await open(origin);
    await tabTo(page, button(page, "Pause a"));
    await page.keyboard.press("Enter");
    await shows(section(page, "Accounts")).toContain("1 paused");
    expect(await answer("one")).toBe("Hello from b.");

    await page.keyboard.press("Space");
    await shows(section(page, "Accounts")).toContain("2 ready");
    expect(await answer("two")).toBe("Hello from a.");
  });

  it("shows an account's cause, quota and reset, and clears its cooldown", async () => {
    const { origin, connect, a, b } = await startGateway({ accounts: ["a", "b"] });
    const answer = async (input) => (await (await connect({ via: "sse" })).turn({ input })).text;
    const resetsAt = Math.round(Date.now() / 1000) + 11.5 * 3600;
    a.once(faults.error(errors.spent({ resetsAt })));
    b.set({ headers: { "x-codex-primary-used-percent": "42", "x-codex-primary-reset-at": String(resetsAt) } });
    expect(await answer("one")).toBe("Hello from b.");

    const page = await open(origin);
    await shows(section(page, "Accounts")).toMatch(/Usage limit reached · ends in 11 h.*42%\s+resets in 11 h/s);
    await button(page, "Clear cooldown a").click();
    await shows(section(page, "Accounts")).toContain("2 ready");
    expect(await answer("two")).toBe("Hello from a.");
  });

  it("finds a failover by its request id, and opens its timeline by keyboard", async () => {
    const { origin, connect, a, summary } = await startGateway({ accounts: ["a", "b"] });
    a.once(faults.error(errors.overloaded()));
    const client = await connect();
    const first = await client.turn({ input: "one" });
    await client.turn({ input: "two", previous_response_id: first.responseId });
    const [failover, followUp] = [await summary(0), await summary(1)];

    const page = await open(origin);
    const attempts = page.getByRole("list", { name: "Attempts" });
    await button(page, `Attempts of ${followUp.id}`).click();
    await shows(attempts).toMatch(/reused socket.*delta/s);

    await page.getByLabel("Find by request id").fill(failover.id);
    await page.mouse.move(0, 0);
    await button(page, `Attempts of ${followUp.id}`).waitFor({ state: "detached" });
    await tabTo(page, button(page, `Attempts of ${failover.id}`));
    await page.keyboard.press("Enter");
    await shows(attempts).toMatch(
      /a\s*WebSocket.*Upstream overloaded.*b\s*WebSocket\s*new socket\s*deflate\s*full.*Output began/s,
    );
    await shows(section(page, "Turns")).toMatch(/saved.*a → b/s);
    await shows(page.getByRole("figure").filter({ hasText: "Saved turns" })).toContain("1 answered after a fault");
  });

  it("follows an open turn from running to its end", async () => {
    const { origin, connect, a } = await startGateway();
    const gate = createGate();
    a.once(faults.hold(gate));
    (await connect()).start({ input: "hi" });
    await gate.reached;

    const page = await open(origin);
    await page.getByRole("button", { name: /^Attempts of/ }).click();
    await shows(section(page, "Turns")).toMatch(/running.*No output/s);
    gate.release();
    await shows(section(page, "Turns")).toMatch(/completed.*Output began/s);
  });

  it("shows the time that a turn waits for a full account", async () => {
    const { origin, connect, a } = await startGateway({ accounts: [{ id: "a", maxConcurrent: 1 }] });
    const page = await open(origin);
    const gate = createGate();
    a.once(faults.hold(gate));
    (await connect()).start({ input: "first" });
    await gate.reached;
    (await connect()).start({ model: "queued", input: "second" });

    await page.getByRole("row", { name: "queued" }).getByRole("button").click();
    const attempts = page.getByRole("list", { name: "Attempts" });
    await shows(attempts).toContain("Waiting");
    gate.release();
    await shows(attempts).toMatch(/Waiting for an account.*Output began/s);
  });

  it("shows a model name and a client id that hold HTML as text", async () => {
    const [id, model] = ['<img src="x" id="client">', '<b id="model">=1+1</b>'];
    const { origin, connect } = await startGateway({ clients: [{ id, key: CLIENT_KEY }] });
    await (await connect()).turn({ model, input: "hi" });

    const page = await open(origin);
    await shows(section(page, "Turns")).toContain(model);
    await shows(section(page, "Turns")).toContain(id);
    await shows(section(page, "Usage")).toContain(id);
    await page.getByRole("radio", { name: "Model" }).check();
    await shows(section(page, "Usage")).toContain(model);
    expect(await page.locator("#client, #model").count()).toBe(0);
  });

  it("follows the colour scheme", async () => {
    const page = await open((await startGateway()).origin, { colorScheme: "light" });
    const isDarkOnLight = async () => {
      const { color, backgroundColor } = await page.evaluate(() => ({ ...getComputedStyle(document.body) }));
      const red = (colour) => Number(/\d+/.exec(colour)[0]);
      expect(Math.abs(red(color) - red(backgroundColor))).toBeGreaterThan(180);
      return red(color) < red(backgroundColor);
    };
    expect(await isDarkOnLight()).toBe(true);
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await isDarkOnLight()).toBe(false);
  });

  it("pages through a thousand accounts, and finds one", async () => {
    const accounts = Array.from({ length: 1000 }, (_, n) => `team-${n}`);
    const page = await open((await startGateway({ accounts })).origin);
    await button(page, "Next").click();
    await shows(section(page, "Accounts")).toContain("11–20 of 1,000");
    await page.getByLabel("Find an account").fill("team-987");
    await button(page, "Pause team-987").click();
    await shows(section(page, "Accounts")).toContain("999 ready · 1 paused");
  });

  it("works under a prefix, keeps its data through an outage and recovers", async () => {
    const { gateway } = await startGateway();
    let down = false;
    const origin = await serve((request, response) => {
      if (down || !request.url.startsWith("/llm/")) return response.writeHead(502).end("<h1>Bad gateway</h1>");
      request.url = request.url.slice("/llm".length);
      gateway.handleRequest(request, response);
    });
    const accounts = section(await open(origin, { path: "/llm/admin" }), "Accounts");
    await shows(accounts).toContain("1 ready");
    down = true;
    await shows(accounts).toMatch(/1 ready.*status 502.*out of date/s);
    down = false;
    await shows(accounts).not.toContain("502");
  });

  it("asks for the key again once a reload has changed it", async () => {
    const { origin, reload } = await startGateway();
    const page = await open(origin);
    await shows(section(page, "Accounts")).toContain("1 ready");
    reload({ admin: { key: `${ADMIN_KEY}-rotated` } });
    await shows(page.getByRole("main")).toContain("no longer accepts that key");
  });
});

describe("the admin API", () => {
  it("refuses a client key, and a page of another origin that has the admin key", async () => {
    const { origin, gateway, fetch } = await startGateway();
    const path = "/admin/api/accounts/a/pause";
    const authorization = `Bearer ${ADMIN_KEY}`;
    const elsewhere = await serve((_request, response) => response.end("Another site"));
    expect((await fetch(path, { method: "POST" })).status).toBe(401);
    expect((await fetch(path, { method: "POST", headers: { authorization, origin: elsewhere } })).status).toBe(403);

    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await page.goto(elsewhere);
    const call = page.evaluate(
      ([url, headers]) => window.fetch(url, { method: "POST", headers }),
      [origin + path, { authorization }],
    );
    await expect(call).rejects.toThrow("Failed to fetch");
    expect(gateway.pool.status()[0].state).toBe("ready");
  });
});
