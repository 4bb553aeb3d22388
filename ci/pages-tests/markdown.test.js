// The Markdown, as a renderer that allows HTML and makes links of addresses reads it.

import assert from "node:assert/strict";
import { test } from "node:test";

import markdownIt from "markdown-it";

import { MARKUP, hostile, renderMatrix, renderReport, stored } from "./reports.js";

const renderer = markdownIt({ html: true, linkify: true });
const OURS = new Set("h2 h3 p strong code pre ul li blockquote table thead tbody tr th td details summary".split(" "));

for (const [name, markdown] of [
  ["a summary", renderReport(hostile(), "markdown")],
  ["a matrix", renderMatrix([hostile(), stored], "markdown")],
  ["a matrix of one report", renderMatrix([hostile()], "markdown", "--label", MARKUP)],
]) {
  test(`hostile text stays text in ${name}`, () => {
    const html = renderer.render(markdown);
    const tags = [...html.matchAll(/<(\w+)/g)].map((found) => found[1]);
    assert.deepEqual(tags.filter((tag) => !OURS.has(tag)), []);
    assert.equal(html.split("</details>").length, html.split("<details>").length);
    assert.ok(html.includes(renderer.utils.escapeHtml(MARKUP)));
    // A renderer drops the cells that a stray bar has pushed out, so count them in the source.
    const bars = (line) => line.replaceAll(/\\./g, "").split("|").length;
    const tables = markdown.match(/^(\| .*\n)\|---.*\n(\| .*\n)+/gm);
    for (const table of tables) assert.equal(new Set(table.trim().split("\n").map(bars)).size, 1, table);
  });
}
