import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { errors, faults } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { ADMIN_KEY, CLIENT_KEY, startGateway } from "../test/support/index.js";
import {
  button,
  eventually,
  healthLine,
  link,
  PHONE,
  section,
  shows,
  useDashboard,
  visit,
} from "./support/dashboard.js";
import { freePort } from "./support/free-port.js";
import { startNginx } from "./support/nginx.js";

const open = useDashboard();
const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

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
    await shows(healthLine(page)).toContain("Serving turns");

    await page.reload();
    await button(page, "Sign out").click();
    await page.reload();
    await shows(page.getByRole("main")).toContain("Admin key");
  });

  it("asks for the key again once a reload has changed it", async () => {
    const { origin, reload } = await startGateway();
    const page = await open(origin);
    await shows(section(page, "Accounts")).toContain("1 ready");
    reload({ admin: { key: `${ADMIN_KEY}-rotated` } });
    await shows(page.getByRole("main")).toContain("no longer accepts that key");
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

  it("works under a path prefix behind nginx, with a view in the URL", async () => {
    const { origin, connect, summary } = await startGateway();
    await (await connect()).turn({ input: "hi" });
    const port = await freePort();
    await startNginx(`server { listen 127.0.0.1:${port}; location /llm/ { proxy_pass ${origin}/; } }`);

    const page = await open(`http://127.0.0.1:${port}`, { path: "/llm/admin", view: `turns/${(await summary()).id}` });
    await shows(section(page, "Turn")).toContain("It completed.");
    await link(page, "Keys").click();
    await link(page, "New key").click();
    await page.getByLabel("Client", { exact: true }).fill("laptop");
    await button(page, "Create key").click();
    await shows(section(page, "New key")).toContain(`base_url = "http://127.0.0.1:${port}/llm/v1"`);
  });

  it("marks what it shows as old through an outage, and recovers", async () => {
    const { gateway } = await startGateway();
    let isDown = false;
    const origin = await serve((request, response) =>
      isDown ? response.writeHead(502).end("<h1>Bad gateway</h1>") : gateway.handleRequest(request, response),
    );
    const page = await open(origin);
    await shows(section(page, "Accounts")).toContain("1 ready");
    isDown = true;
    await shows(healthLine(page)).toMatch(/^No contact.*status 502.*last answered at/);
    await shows(section(page, "Accounts")).toMatch(/1 ready.*status 502.*out of date/s);
    isDown = false;
    await shows(page.getByRole("main")).not.toContain("502");
  });

  it.each([
    ["a phone, light", { ...PHONE, colorScheme: "light" }],
    ["a tablet, dark", { viewport: { width: 768, height: 1024 }, colorScheme: "dark" }],
    ["a desktop, light", { viewport: { width: 1024, height: 800 }, colorScheme: "light" }],
  ])("fits %s, has no serious fault by axe-core, and shows HTML as text", async (name, screen) => {
    const [id, model] = ['<img src="x" id="client">', `<b id="model">=1+1</b>${"m".repeat(100)}`];
    const { origin, connect, summary, a, b, fetch } = await startGateway({
      accounts: ["a", "b", { id: `account-${"with-a-long-name-".repeat(3)}c`, disabled: true }],
      clients: [{ id, key: CLIENT_KEY, tokensPerDay: 1000, models: [model] }],
    });
    a.once(faults.error(errors.spent()));
    b.set({ headers: { "x-codex-primary-used-percent": "42", "x-codex-primary-window-minutes": "300" } });
    await (await connect({ via: "sse" })).turn({ model, input: "hi" });
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    const made = await fetch("/admin/api/keys", { method: "POST", headers, body: JSON.stringify({ id: `${id}2` }) });

    const page = await open(origin, screen);
    const views = {
      overview: "42% used",
      turns: model,
      [`turns/${(await summary()).id}`]: model,
      "usage?by=model": model,
      keys: id,
      [`keys/${(await made.json()).fingerprint}`]: `${id}2`,
      "keys/new": "Create key",
    };
    await healthLine(page).waitFor();
    await page.evaluate(AXE);
    for (const [view, text] of Object.entries(views)) {
      await visit(page, view);
      await shows(page.getByRole("main")).toContain(text);
      await eventually(() => page.evaluate("document.documentElement.scrollWidth")).toBe(screen.viewport.width);
      const { violations } = await page.evaluate(() => axe.run({ preload: false }));
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(serious.map(({ id, nodes }) => `${name}, ${view}: ${id} at ${nodes[0].html}`)).toEqual([]);
      expect(await page.locator("#client, #model").count()).toBe(0);
    }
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

    const page = await (await open(origin)).context().newPage();
    await page.goto(elsewhere);
    const call = page.evaluate(
      ([url, headers]) => window.fetch(url, { method: "POST", headers }),
      [origin + path, { authorization }],
    );
    await expect(call).rejects.toThrow("Failed to fetch");
    expect(gateway.pool.status()[0].state).toBe("ready");
  });
});
