import { createGate, errors, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { accountsOn, runTurnpike, spawnGateway, startGateway, startMock } from "../test/support/index.js";
import { button, eventually, healthLine, rowNames, section, shows, tabTo, useDashboard } from "./support/dashboard.js";
import { freePort } from "./support/free-port.js";

const open = useDashboard();
const accountsOf = (page) => section(page, "Accounts");
const answer = async ({ connect }, body = {}) =>
  (await (await connect({ via: "sse" })).turn({ input: "hi", ...body })).text;
const statesOf = ({ gateway }) => gateway.pool.status().map(({ state }) => state);

describe("whether the gateway can serve", () => {
  it("shows accounts on a closed port as unreachable, as do the command and the metrics", async () => {
    const baseUrl = `http://127.0.0.1:${await freePort()}/v1`;
    const accounts = ["a", "b"].map((id) => ({ id, kind: "openai", apiKey: "sk-test", baseUrl }));
    const gateway = await spawnGateway({ config: { accounts, limits: { maxSends: 2 } } });
    await answer(gateway);

    const page = await open(gateway.origin, { view: "overview?show=troubled" });
    await shows(healthLine(page)).toBe("Cannot serve turns. No account is working. Unreachable: a, b.");
    await shows(accountsOf(page)).toMatch(/2 unreachable.*(Failed \d+ s ago: Upstream unreachable.*){2}/s);
    const status = await runTurnpike(["status", "--url", gateway.origin], { dir: gateway.dir });
    expect(status).toMatchObject({ code: 1, stderr: expect.stringContaining("Unreachable: a, b.") });
    expect(status.stdout).toMatch(/^a .* unreachable .* last failure unreachable at 20/m);
    const metrics = await (await gateway.fetch("/metrics")).text();
    expect(metrics).toContain("turnpike_can_serve 0");
    expect(metrics).toContain('turnpike_account_condition{account="a",condition="unreachable"} 1');
  });

  it("says which routes have fallen back to SSE, as does the command", async () => {
    const mock = await startMock();
    mock.account("walled", { route: "wall" }).always(faults.refuseHandshake({ status: 403 }));
    const gateway = await spawnGateway({ config: { accounts: accountsOn(mock, ["walled", "open"]) } });
    const client = await gateway.connect({ via: "websocket" });
    expect((await client.turn({ input: "hi" })).text).toBe("Hello from walled.");

    const page = await open(gateway.origin);
    await shows(page.getByRole("row", { name: "walled" })).toContain("WebSockets are blocked on its route");
    expect(await page.getByRole("row", { name: /^open/ }).innerText()).not.toContain("blocked");
    const { stdout } = await runTurnpike(["status", "--url", gateway.origin], { dir: gateway.dir });
    expect(stdout.match(/^\w+(?= .*WebSockets blocked, using SSE)/gm)).toEqual(["walled"]);
  });

  it("marks a refused key after its cooldown, until it has worked again", async () => {
    const rig = await startGateway({ accounts: ["a", "b"] });
    rig.a.once(faults.error(errors.unauthorized()));
    expect(await answer(rig)).toBe("Hello from b.");
    rig.gateway.pool.clearCooldown("a");

    const page = await open(rig.origin);
    await shows(healthLine(page)).toBe("Serving turns. 1 of 2 accounts are ready. Key refused: a.");
    expect(await answer(rig, { input: "another session" })).toBe("Hello from a.");
    await shows(accountsOf(page)).toContain("2 ready");
  });

  it("says that the gateway is draining", async () => {
    const mock = await startMock();
    const gateway = await spawnGateway({ config: { accounts: accountsOn(mock, ["a"]) } });
    const gate = createGate();
    mock.account("a").once(faults.hold(gate));
    const turn = answer(gateway);
    await gate.reached;
    const page = await open(gateway.origin);
    await shows(healthLine(page)).toContain("Serving turns");

    const stopped = gateway.stop();
    await shows(healthLine(page)).toContain("Cannot serve turns. The gateway is draining");
    gate.release();
    expect([await turn, await stopped]).toEqual(["Hello from a.", 0]);
  });

  it("puts the one disabled account of many first, and says so when all are paused", async () => {
    const ids = Array.from({ length: 30 }, (_, n) => `team-${n}`);
    const rig = await startGateway({
      accounts: ids,
      clients: [{ id: "test", key: "tp-key-of-test", accounts: ["team-25"] }],
    });
    rig.mock.account("team-25").always(faults.error(errors.unauthorized()));
    await answer(rig);

    const page = await open(rig.origin);
    await eventually(async () => (await rowNames(page))[0]).toContain("team-25");
    await shows(healthLine(page)).toContain("Disabled: team-25.");
    for (const id of ids) rig.gateway.pool.setPaused(id, true);
    await shows(healthLine(page)).toBe(
      "Cannot serve turns. No account is working. Paused: team-0, team-1, team-2 and 27 more.",
    );
  });
});

describe("an account's controls", () => {
  it("pause and resume by keyboard alone", async () => {
    const rig = await startGateway({ accounts: ["a", "b"] });
    const page = await open(rig.origin);
    await tabTo(page, button(page, "Pause a"));
    await page.keyboard.press("Enter");
    await shows(accountsOf(page)).toContain("1 paused");
    expect(await answer(rig)).toBe("Hello from b.");

    await page.keyboard.press("Space");
    await shows(accountsOf(page)).toContain("2 ready");
    expect(await answer(rig, { input: "another session" })).toBe("Hello from a.");
  });

  it("act once, on one account, when they are double-clicked slowly", async () => {
    const rig = await startGateway({ accounts: ["a", "b", "c"] });
    const page = await open(rig.origin);
    const doubleClick = async (name, result) => {
      await button(page, name).click();
      await shows(accountsOf(page)).toContain(result);
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    };
    const posts = [];
    page.on("request", (request) => request.method() === "POST" && posts.push(request.url().split("accounts/")[1]));
    await doubleClick("Pause b", "1 paused");
    rig.gateway.pool.setPaused("c", true);
    await page.getByRole("radio", { name: "Not ready" }).check();
    await shows(accountsOf(page)).toContain("2 paused");
    await doubleClick("Resume b", "1 paused");

    await page.waitForResponse(/api\/accounts$/);
    expect(posts).toEqual(["b/pause", "b/resume"]);
    expect((await rowNames(page)).map((name) => name[0])).toEqual(["b", "c"]);
    expect(statesOf(rig)).toEqual(["ready", "ready", "paused"]);
  });

  it("show times by the gateway's clock, keep a pause apart from a cooldown, and keep the quota", async () => {
    const rig = await startGateway({ accounts: ["a", "b"] });
    const resetsAt = Math.round(Date.now() / 1000) + 11 * 3600 - 5;
    const headers = { "x-codex-primary-used-percent": "97", "x-codex-primary-reset-at": String(resetsAt) };
    rig.a.once(faults.error({ ...errors.spent({ resetsAt }), headers }));
    await answer(rig);

    const page = await open(rig.origin, { prepare: (page) => page.clock.install({ time: Date.now() + 86_400_000 }) });
    await shows(accountsOf(page)).toMatch(
      /limit reached · cooldown ends in 10 h 5\d min.*97% used, resets in 10 h 5\d min/s,
    );
    await button(page, "Pause a").click();
    await shows(accountsOf(page)).toContain("paused Until it is resumed");
    await button(page, "Resume a").click();
    await button(page, "Clear cooldown a").click();
    await shows(accountsOf(page)).toMatch(/resting Near its quota.*97% used/s);
  });

  it("show a cooldown on one model", async () => {
    const rig = await startGateway({ accounts: ["a", "b"] });
    rig.a.once(faults.error(errors.rateLimited(600)));
    await answer(rig, { model: "large" });
    await answer(rig, { model: "small", input: "another session" });
    await shows(accountsOf(await open(rig.origin))).toMatch(
      /partly limited\s+large: Rate limit hit · cooldown ends in/,
    );
  });

  it("clear their error once the gateway answers again", async () => {
    const rig = await startGateway();
    const page = await open(rig.origin);
    await button(page, "Pause a").waitFor();
    // The pause takes effect, but neither its answer nor any other arrives.
    await page.route("**/api/**", (route) => route.fetch().then(() => route.abort()));
    await button(page, "Pause a").click();
    await shows(accountsOf(page)).toContain("Could not pause a");
    await waitFor(() => statesOf(rig)[0] === "paused");
    await page.unrouteAll({ behavior: "wait" });
    await shows(accountsOf(page)).toContain("1 paused");
    await eventually(() => page.getByRole("alert").count()).toBe(0);
  });

  it("page through a thousand accounts, and find one", async () => {
    const page = await open(
      (await startGateway({ accounts: Array.from({ length: 1000 }, (_, n) => `team-${n}`) })).origin,
    );
    await button(page, "Next").click();
    await shows(accountsOf(page)).toContain("21–40 of 1,000");
    await page.getByLabel("Find an account").fill("team-987");
    await button(page, "Pause team-987").click();
    await shows(accountsOf(page)).toMatch(/1 paused\s*999 ready/);
  });
});
