import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, assertAccessible, assertNoSidewaysScroll, isOnScreen, shownAt, unfoldAll, visit } from "./browser.js";
import { MARKUP, hostile, large, renderReport, report, row, stored, varied } from "./reports.js";

const html = renderReport(varied);
const byId = (page, id) => page.locator(`[id="${id}"]`);
const status = (page, name) => page.getByRole("checkbox", { name });

test("it opens on the scorecard, and then has the findings and the checks", () =>
  visit(html, {}, async (page) => {
    assert.deepEqual(await page.locator("h2").allTextContents(), ["Scorecard", "Findings", "Every check", "About this run"]);
    const rows = page.locator(".scorecard tbody tr");
    assert.ok(await isOnScreen(rows.last()));
    assert.match(await rows.nth(2).innerText(), /reload\s+does not conform/);
    assert.match(await rows.last().innerText(), /your own\s+not met/);
  }));

test("the finding that blocks most is first, with its example and its rerun command", () =>
  visit(html, {}, async (page) => {
    const causes = page.locator("#findings > .causes > li");
    const requirements = await causes.locator("summary strong code").allTextContents();
    assert.deepEqual(requirements, ["RELOAD-APPLIES", "DRAIN-EXITS-0", "MANIFEST", "ACME-1"]);
    assert.match(await causes.first().innerText(), /2 checks, blocks 2.*expected: new; seen: old$/s);
    await causes.first().locator("summary").click();
    assert.match(await causes.first().innerText(), /seen: +old.*--exact reload\/model.*reload\/header/s);
    assert.match(await page.locator("#known").textContent(), /SECRET-ROTATES/);
  }));

test("filters by status, family and text narrow each other", () =>
  visit(html, {}, async (page) => {
    const atFirst = await shownAt(page, "13 checks");
    await status(page, "fail").check();
    assert.deepEqual(await shownAt(page, "4 of 13 checks"), ["acme/größe", "drain/exits", "reload/header", "reload/model"]);
    await status(page, "pass").check();
    await page.getByLabel("Family").selectOption("reload");
    assert.deepEqual(await shownAt(page, "3 of 13 checks"), ["reload/header", "reload/level", "reload/model"]);
    assert.deepEqual(await page.locator(".area h3:visible").allTextContents(), ["Reload"]);
    await page.getByLabel("Text").fill("/level");
    assert.deepEqual(await shownAt(page, "1 of 13 checks"), ["reload/level"]);
    await page.getByRole("button", { name: "Clear", exact: true }).click();
    assert.deepEqual(await shownAt(page, "13 checks"), atFirst);
  }));

test("text is found word by word, in any case, in a message or a requirement", () =>
  visit(html, {}, async (page) => {
    for (const [text, ids] of [
      [" ERROR  marmalade ", ["drain/exits"]],
      ["any-order", ["edits/one+two", "edits/three"]],
      ["our model.", ["acme/größe"]],
      ["s/one+two", ["edits/one+two", "edits/three"]],
      ["only-in-the-timeline", []],
      [".*(", []],
    ]) {
      await page.getByLabel("Text").fill(text);
      assert.deepEqual(await shownAt(page, `${ids.length} of 13 checks`), ids);
      assert.equal(await page.getByText("No check matches.").isVisible(), ids.length === 0);
    }
    await page.getByRole("button", { name: "Clear the filters" }).click();
    await shownAt(page, "13 checks");
    assert.ok(await page.getByText("No check matches.").isHidden());
  }));

test("a link shows a check that the filters hide, each time that it is followed", () =>
  visit(html, {}, async (page) => {
    await page.locator(".causes summary").first().click();
    for (const [name, count] of [["skip", 1], ["known", 2]]) {
      await status(page, name).check();
      assert.ok(await byId(page, "reload/model").isHidden());
      await page.locator("#findings").getByRole("link", { name: "reload/model" }).click();
      assert.ok((await shownAt(page, `${count} of 13 checks, and the one in the link`)).includes("reload/model"));
      assert.ok(await isOnScreen(byId(page, "reload/model").locator(".lanes")));
    }
  }));

test("an address can name a check of any status, with scripts or without", async () => {
  for (const javaScriptEnabled of [true, false]) {
    for (const id of ["secrets/rotates", "edits/one+two", "acme/größe"]) {
      const options = { fragment: `#${encodeURI(id)}`, javaScriptEnabled };
      await visit(html, options, async (page) => assert.ok(await isOnScreen(byId(page, id)), id));
    }
  }
  await visit(html, { fragment: "#%E0%no-such-check" }, (page) => shownAt(page, "13 checks"));
});

test("every link leads somewhere, and a timeline has each entry in its lane", () =>
  visit(html, {}, async (page) => {
    const targets = await page.locator("a").evaluateAll((all) => all.map((own) => own.getAttribute("href").slice(1)));
    const ids = await page.locator("[id]").evaluateAll((all) => all.map((own) => own.id));
    assert.equal(new Set(ids).size, ids.length);
    assert.deepEqual(targets.filter((own) => !ids.includes(own)), []);
    const lanes = byId(page, "drain/exits").locator(".lanes");
    assert.deepEqual(await lanes.locator("th").allTextContents(), ["ms", "suite", "daemon", "model", "servers"]);
    assert.match(await lanes.locator("tr:last-child td:nth-child(5)").textContent(), /^inbox reads/);
    assert.match(await byId(page, "reload/level").textContent(), /unjudged in part: the dialect lacks settings.control/);
  }));

test("without scripts, every check can be read and no dead filter is shown", () =>
  visit(html, { javaScriptEnabled: false }, async (page) => {
    assert.ok(await page.locator("#filters").isHidden());
    await unfoldAll(page);
    assert.deepEqual(await shownAt(page, "13 checks"), varied.checks.map((own) => own.id).toSorted());
  }));

test("the keyboard alone can filter and unfold", () =>
  visit(html, {}, async (page) => {
    const tabTo = async (locator) => {
      for (let presses = 0; !(await locator.evaluate((own) => own === document.activeElement)); presses++) {
        assert.ok(presses < 20);
        await page.keyboard.press("Tab");
      }
    };
    await tabTo(page.getByRole("link", { name: "Every check" }));
    await page.keyboard.press("Enter");
    await tabTo(status(page, "fail"));
    await page.keyboard.press("Space");
    await tabTo(page.getByLabel("Text"));
    await page.keyboard.type("exits\n");
    assert.deepEqual(await shownAt(page, "1 of 13 checks"), ["drain/exits"]);
    await tabTo(page.locator(".check:visible summary"));
    await page.keyboard.press("Enter");
    assert.ok(await byId(page, "drain/exits").isVisible());
  }));

test("a partial run says so above the scorecard, and is not in the colour of a pass", () => {
  const partial = report([row("startup/help", "HELP", "pass")], { conforms: true, partial: { checks: 1, of: 2000 } });
  return visit(renderReport(partial), PHONE, async (page) => {
    assert.ok(await isOnScreen(page.getByText("A partial run: 1 of 2000 checks")));
    assert.equal(await page.locator("h1.pass").count(), 0);
  });
});

test("a report of the first format has no verdicts on profiles, and all of its checks", () =>
  visit(renderReport(stored), {}, async (page) => {
    assert.deepEqual(new Set(await page.locator(".scorecard .badge").allTextContents()), new Set(["no verdict"]));
    assert.ok(await page.getByText("reload/gone no longer exists").isVisible());
    await shownAt(page, `${stored.checks.length} checks`);
  }));

test("hostile text stays text", () =>
  visit(renderReport(hostile()), PHONE, async (page) => {
    assert.equal(await page.locator("img, i, body script, [onerror]").count(), 0);
    assert.ok((await page.title()).includes(MARKUP));
    await page.getByLabel("Text").fill(MARKUP);
    await shownAt(page, "6 of 6 checks");
    await assertNoSidewaysScroll(page);
  }));

test("the policy stops a script or an image that got into the page all the same", () => {
  const tampered = html.replace("<main>", `<main><script>document.title = "ran"</script><img src="report-v1.json">`);
  return visit(tampered, {}, async (page, surprises) => {
    assert.notEqual(await page.title(), "ran");
    assert.equal(surprises.splice(0).filter((own) => own.includes("Content Security Policy")).length, 2);
  });
});

test("it fits a phone, and is accessible in light and dark", async () => {
  await visit(html, PHONE, assertNoSidewaysScroll);
  for (const colorScheme of ["light", "dark"]) await visit(html, { colorScheme }, assertAccessible);
});

test("of 2,000 checks, the filters find the 400 failures and lay out none of their timelines", () =>
  visit(renderReport(large()), {}, async (page) => {
    await page.locator("[value=fail]").check();
    assert.equal(await page.locator("#count").textContent(), "400 of 2000 checks");
    const shown = (selector) => page.evaluate((own) => [...document.querySelectorAll(own)].filter((one) => one.checkVisibility()).length, selector);
    assert.deepEqual([await shown(".check"), await shown(".lanes")], [400, 0]);
  }));
