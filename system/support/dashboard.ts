import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { ADMIN_KEY } from "../../test/support/index.js";
import { launchChromium } from "./browser.js";

const PATIENCE_MS = 30_000;

export const PHONE: BrowserContextOptions = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };

interface OpenOptions extends BrowserContextOptions {
  readonly key?: string;
  /** Default: `/admin/`. */
  readonly path?: string;
  /** The URL's fragment, such as `turns?show=failed`. */
  readonly view?: string;
  /** Runs before the page loads. */
  prepare?(page: Page): Promise<unknown>;
}

/**
 * Starts Chromium for this file's tests. The function that it returns opens the dashboard and signs in.
 * A test then also fails on a script error, a policy violation or a request to another origin.
 */
export function useDashboard(): (origin: string, options?: OpenOptions) => Promise<Page> {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  return async (origin, { key = ADMIN_KEY, path = "/admin/", view = "", prepare, ...options } = {}) => {
    const page = await (await browser.newContext(options)).newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (line) => /Content Security Policy/i.test(line.text()) && problems.push(line.text()));
    page.on("request", (request) => new URL(request.url()).origin !== origin && problems.push(request.url()));
    onTestFinished(async () => {
      await page.context().close();
      expect(problems).toEqual([]);
    });
    await prepare?.(page);
    await page.goto(`${origin}${path}${view && `#${view}`}`);
    await page.locator("input:focus").waitFor();
    await page.keyboard.insertText(key);
    await page.keyboard.press("Enter");
    return page;
  };
}

export const section = (page: Page, name: string): Locator => page.getByRole("region", { name, exact: true });
export const button = (page: Page, name: string): Locator => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string): Locator => page.getByRole("link", { name, exact: true });
export const healthLine = (page: Page): Locator => page.getByRole("status");
export const rowNames = (page: Page): Promise<string[]> => page.locator("tbody th").allInnerTexts();

export function eventually<Value>(read: () => Promise<Value>): ReturnType<typeof expect.poll<Value>> {
  return expect.poll(read, { timeout: PATIENCE_MS });
}

export function shows(locator: Locator): ReturnType<typeof eventually<string>> {
  return eventually(() => locator.innerText());
}

/** Goes to a view as a link would. */
export async function visit(page: Page, view: string): Promise<void> {
  await page.goto(page.url().replace(/(#.*)?$/, `#${view}`));
}

export async function tabTo(page: Page, target: Locator): Promise<void> {
  await target.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab");
    if ((await target.and(page.locator(":focus")).count()) > 0) return;
  }
  throw new Error(`The keyboard does not reach ${target}.`);
}
