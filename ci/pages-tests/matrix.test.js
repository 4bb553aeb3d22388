import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, assertAccessible, assertNoSidewaysScroll, isOnScreen, shownAt, visit } from "./browser.js";
import { MARKUP, hostile, renderMatrix, stored, varied } from "./reports.js";

const changes = { "reload/model": "pass", "reload/level": "fail", "secrets/rotates": "pass" };
const later = {
  ...varied,
  strict: true,
  partial: { checks: 12, of: 13 },
  checks: varied.checks
    .filter((own) => own.id !== "startup/help")
    .map((own) => ({ ...own, status: changes[own.id] ?? own.status })),
};
const html = renderMatrix([varied, later], "html", "--label", "before", "--label", "after");
const requirement = (page, id) => page.locator(".requirement", { has: page.getByText(id, { exact: true }) });

test("it opens on the caveats and a scorecard with a column for each report", () =>
  visit(html, {}, async (page) => {
    assert.deepEqual(await page.locator("#scorecard thead th").allTextContents(), ["Profile", "before", "after"]);
    for (const text of ["4 of 13 checks differ", "after is a partial run", "not strict for before; strict for after"]) {
      assert.ok(await isOnScreen(page.getByText(text)), text);
    }
    assert.ok(await isOnScreen(page.locator("#scorecard tbody tr").first()));
  }));

test("only a cell whose checks all passed has the colour of a pass", () =>
  visit(html, {}, async (page) => {
    const green = await page.locator(":is(#families, #checks) td.pass").allTextContents();
    assert.ok(green.length > 0);
    assert.deepEqual(green.filter((text) => !/^\d+ pass$/.test(text.trim())), []);
    assert.equal(await page.locator("#scorecard td.pass", { hasText: /not judged|no verdict/ }).count(), 0);
    assert.deepEqual(await requirement(page, "HELP").locator(".count").allTextContents(), ["1 pass", "1 absent"]);
  }));

test("a difference is marked although the counts are equal, and unfolds without scripts", () =>
  visit(html, { javaScriptEnabled: false }, async (page) => {
    const rows = requirement(page, "RELOAD-APPLIES");
    assert.deepEqual(await rows.locator(".count").allTextContents(), ["1 pass", "2 fail", "1 pass", "2 fail"]);
    assert.deepEqual(await shownAt(page, "13 checks"), []);
    await rows.getByText("2 differ").click();
    assert.deepEqual(await shownAt(page, "13 checks"), ["reload/header", "reload/level", "reload/model"]);
  }));

test("it filters by difference, by a status in any column, by family and by text", () =>
  visit(html, {}, async (page) => {
    await page.getByLabel("only differences").check();
    assert.deepEqual(await shownAt(page, "4 of 13 checks"), ["reload/level", "reload/model", "secrets/rotates", "startup/help"]);
    await page.getByRole("checkbox", { name: "absent" }).check();
    await page.getByRole("checkbox", { name: "fail" }).check();
    assert.deepEqual(await shownAt(page, "3 of 13 checks"), ["reload/level", "reload/model", "startup/help"]);
    await page.getByRole("combobox").selectOption("reload");
    await page.getByLabel("Text").fill("/level");
    assert.deepEqual(await shownAt(page, "1 of 13 checks"), ["reload/level"]);
    await page.evaluate(() => (location.hash = "drain/exits"));
    assert.deepEqual(await shownAt(page, "1 of 13 checks, and the one in the link"), ["drain/exits", "reload/level"]);
  }));

test("hostile text stays text", () =>
  visit(renderMatrix([hostile(), stored], "html", "--label", MARKUP, "--label", "plain"), PHONE, async (page) => {
    assert.equal(await page.locator("img, i, body script, [onerror]").count(), 0);
    assert.equal(await page.locator("#scorecard thead th").nth(1).textContent(), MARKUP);
    await assertNoSidewaysScroll(page);
  }));

test("one column or twelve fit a phone and a desk", async () => {
  for (const columns of [1, 12]) {
    const page = renderMatrix(Array(columns).fill(varied));
    for (const screen of [PHONE, {}]) await visit(page, screen, assertNoSidewaysScroll);
  }
});

test("it is accessible in light and dark", async () => {
  for (const colorScheme of ["light", "dark"]) await visit(html, { colorScheme }, assertAccessible);
});
