// JSON reports to make pages of, and the commands that make them.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const folder = mkdtempSync(join(tmpdir(), "pages-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
let files = 0;

export function save(text, ending) {
  const path = join(folder, `${++files}.${ending}`);
  writeFileSync(path, text);
  return path;
}

const saveJson = (json) => save(JSON.stringify(json), "json");
const run = (program, ...words) => execFileSync(program, words, { encoding: "utf8", maxBuffer: 1 << 28 });

export const renderReport = (json, form = "html") => run("report-page", form, saveJson(json));

export function renderMatrix(reports, form = "html", ...options) {
  const output = save("", form);
  run("agentd-conformance", "matrix", ...reports.map(saveJson), `--${form}`, output, ...options);
  return readFileSync(output, "utf8");
}

export const stored = JSON.parse(readFileSync(new URL("report-v1.json", import.meta.url), "utf8"));

const TIMELINE = [
  { ms: 0, lane: "suite", text: "» line 5: { start = {} }" },
  { ms: 1, lane: "suite", text: "sends SIGHUP" },
  { ms: 2, lane: "daemon", text: `config.reloaded ${"x".repeat(500)}` },
  { ms: 3, lane: "model", text: "call 2 only-in-the-timeline" },
  { ms: 4, lane: "servers", text: "inbox reads" },
];

export function row(id, requirement, status, more = {}) {
  const hasEvidence = ["fail", "warn", "known", "error"].includes(status);
  const evidence = hasEvidence ? { detail: "expected: new\nseen:     old", timeline: TIMELINE } : {};
  return { id, requirement, level: "must", status, detail: "", seconds: 0.1, ...evidence, ...more };
}

const blocked = (id, requirement, by) => row(id, requirement, "blocked", { blocked_by: by, detail: `blocked by ${by}` });

export function report(checks, more = {}) {
  const profile = (name, verdict) => ({ name, verdict, checks: { pass: 1 }, musts_not_judged: [] });
  const profiles = [profile("core", "conforms"), profile("reload", "does_not_conform"), profile("control", "not_judged")];
  return { ...stored, stale_known_failures: [], profiles, checks, ...more };
}

/** Every status, a requirement of the user's, one that the suite does not know, and a dialect's gap. */
export const varied = report(
  [
    row("startup/help", "HELP", "pass"),
    row("startup/manifest", "MANIFEST", "warn"),
    row("drain/exits", "DRAIN-EXITS-0", "fail", { detail: "expected: exit 0\nseen:     a Marmalade error" }),
    row("drain/crashes", "DRAIN-BOUNDED", "error"),
    row("reload/model", "RELOAD-APPLIES", "fail"),
    row("reload/header", "RELOAD-APPLIES", "fail"),
    row("reload/level", "RELOAD-APPLIES", "pass"),
    blocked("edits/one+two", "ANY-ORDER", "reload/model"),
    blocked("edits/three", "ANY-ORDER", "edits/one+two"),
    row("secrets/rotates", "SECRET-ROTATES", "known"),
    row("control/reads", "CONTROL-EFFECTIVE", "skip", { detail: "the dialect lacks settings.control" }),
    row("acme/größe", "ACME-1", "fail"),
    row("future/check", "FUTURE-RULE", "pass"),
  ],
  {
    own_requirements: { met: false, requirements: [{ id: "ACME-1", level: "must", text: "Calls use our model." }] },
    dialect: {
      name: "ours",
      about: "",
      respells: true,
      unjudged: [{ reason: "the dialect lacks settings.control", whole: ["control/reads"], in_part: ["reload/level"] }],
    },
  },
);

/** 2,000 checks, of which 400 fail with a timeline of 100 entries. */
export function large() {
  const timeline = Array.from({ length: 100 }, (_, ms) => ({ ms, lane: "daemon", text: `event ${ms}` }));
  const check = (_, index) =>
    row(`family${index % 20}/check-${index}`, `RULE-${index % 199}`, index % 5 ? "pass" : "fail", index % 5 ? {} : { timeline });
  return report(Array.from({ length: 2000 }, check));
}

export const MARKUP = `"'></title></script></summary></details></pre><img src=x onerror=alert(1)><script>alert(2)</script>`;
const MARKDOWN = "\\| [a](b) ![c](d) **e** `f` ``` http://127.0.0.1:9/\n\n# heading\n```\n<i>";

/** Markup in every text that a report has. */
export function hostile() {
  const text = MARKUP + MARKDOWN;
  const step = { file: text, line: 1, text };
  const timeline = [{ ms: 0, lane: "daemon", text }, { ms: 1, lane: "suite", text: `» ${text}` }];
  const everywhere = { detail: text, step, timeline, first_try: text, seen_in: text };
  return report(
    [
      row(text, text, "fail", everywhere),
      row(`${text}/second`, text, "fail", everywhere),
      row("a/known", `own ${text}`, "known", everywhere),
      row("a/passes", "HELP", "pass", { detail: text }),
      row("a/skipped", "HELP", "skip", { detail: text }),
      blocked("a/blocked", "HELP", text),
    ],
    {
      suite_version: text,
      target: { path: text, sha256: text, version: text, capabilities: [text], files: [{ path: text, sha256: text }] },
      dialect: { name: text, about: text, respells: true, unjudged: [{ reason: text, whole: [text], in_part: ["a/passes"] }] },
      no_verdict: text,
      rerun: text,
      stale_known_failures: [text],
      profiles: [{ name: "core", verdict: "not_judged", why: text, checks: {}, musts_not_judged: [text] }],
      own_requirements: { met: true, requirements: [{ id: `own ${text}`, level: "must", text }] },
    },
  );
}
