// Opens a page in headless Chromium from a file, as a user does.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { pathToFileURL } from "node:url";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { save } from "./reports.js";

let browser;
before(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
});
after(() => browser.close());

// A new tab costs more than a test does, so there is one with scripts and one without.
const tabs = new Map();
const surprises = [];

async function newTab(javaScriptEnabled) {
  const page = await browser.newPage({ javaScriptEnabled });
  page.on("console", (message) => surprises.push(message.text()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => surprises.push(request.url().split("#")[0]));
  return page;
}

/** Fails if the page logs anything, throws, opens a dialog or asks for anything but itself. */
export async function visit(html, options, look) {
  const { fragment = "", javaScriptEnabled = true, colorScheme = "light", viewport = { width: 1280, height: 720 } } = options;
  if (!tabs.has(javaScriptEnabled)) tabs.set(javaScriptEnabled, await newTab(javaScriptEnabled));
  const page = tabs.get(javaScriptEnabled);
  await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme })]);
  const url = pathToFileURL(save(html, "html")).href;
  surprises.length = 0;
  await page.goto(url + fragment);
  await look(page, surprises);
  assert.deepEqual(surprises.filter((own) => own !== url), []);
}

export const PHONE = { viewport: { width: 320, height: 640 } };

/** The ids of the checks that can be seen, once the count has become this. */
export async function shownAt(page, count) {
  await page.getByRole("status").getByText(count, { exact: true }).waitFor();
  return (await page.locator(".check code.words:visible").allTextContents()).toSorted();
}

export const unfoldAll = (page) => page.locator("details").evaluateAll((all) => all.forEach((own) => (own.open = true)));

export const isOnScreen = (locator) =>
  locator.evaluate((element) => {
    const { top } = element.getBoundingClientRect();
    return element.checkVisibility() && top >= 0 && top < innerHeight;
  });

export async function assertNoSidewaysScroll(page) {
  await unfoldAll(page);
  assert.equal(await page.locator("html").evaluate((own) => own.scrollWidth - own.clientWidth), 0);
}

/** WCAG's levels A and AA, with contrast. */
export async function assertAccessible(page) {
  await unfoldAll(page);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21aa"] }));
  assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), []);
}
