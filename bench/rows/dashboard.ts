import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium } from "../../system/support/browser.js";
import { CLIENT, turnpike } from "../contenders/turnpike.js";
import { cpuMs } from "../rig/proc.js";
import { setStage } from "../rig/stage.js";
import { LONE } from "./core.js";
import type { Arm, Conditions, Row } from "./row.js";

const ADMIN_KEY = "tp-bench-admin-0123456789abcdef";
const VIEWS = ["overview", "turns", "usage", "keys"];
const WATCH_MS = 6000;

/** A gateway with 1,000 accounts, 10,000 keys and a full turn log. Each figure is that of the worst view. */
function largeGateway(name: string, views: readonly string[], { profileDir }: Conditions): Arm {
  return {
    name,
    async prepare(rig) {
      const keys = Array.from({ length: 9999 }, (_, n) => ({ id: `user-${n}`, key: `${CLIENT.key}-${n}` }));
      const contender = turnpike(profileDir, {
        config: () => ({ clients: [CLIENT, ...keys], admin: { key: ADMIN_KEY } }),
      });
      const { gateway, play } = await setStage(rig, contender, { ...LONE, clients: 8 }, { accounts: 1000 });
      await play({ turns: 150 });
      const percentOfCore = async (): Promise<number> => {
        const before = cpuMs(gateway.pid);
        await sleep(WATCH_MS);
        return (100 * (cpuMs(gateway.pid) - before)) / WATCH_MS;
      };
      return async () => {
        const browser = await launchChromium();
        try {
          const page = await browser.newPage();
          const home = new URL("/admin/", gateway.url).href;
          await page.goto(home);
          await page.getByLabel("Admin key").fill(ADMIN_KEY);
          await page.keyboard.press("Enter");
          await page.getByRole("table").waitFor();
          let [worstPercent, worstMs] = [0, 0];
          for (const view of views) {
            await page.goto("about:blank");
            const startedAt = performance.now();
            await page.goto(`${home}#${view}`);
            await page.locator(view === "keys/new" ? "form" : "table").waitFor();
            worstMs = Math.max(worstMs, performance.now() - startedAt);
            worstPercent = Math.max(worstPercent, await percentOfCore());
          }
          return [worstPercent, worstMs];
        } finally {
          await browser.close();
        }
      };
    },
  };
}

export const DASHBOARD_ROW: Row = {
  id: "dashboard",
  section: "team",
  title: "An open dashboard, with 1,000 accounts and 10,000 keys",
  figures: [
    { unit: "% of a core", under: 2 },
    { unit: "ms to load", under: 1000 },
  ],
  arms: (given) => [
    largeGateway("a form, with no list", ["keys/new"], given),
    largeGateway("the worst view", VIEWS, given),
  ],
};
