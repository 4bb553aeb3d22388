// Filters the checks of a report or a matrix, and shows the one that a link names. It only hides
// and unfolds what the page already has, and never writes markup.

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T[]}
 */
function all(parent, selector, type) {
  return [...parent.querySelectorAll(selector)].flatMap((found) => (found instanceof type ? [found] : []));
}

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function one(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * @param {HTMLElement} parent
 * @param {string} selector
 */
function textOf(parent, selector) {
  const parts = all(parent, selector, HTMLElement).map((part) => part.textContent);
  return parts.join(" ").toLowerCase();
}

/** @param {HTMLElement} element */
function readRequirement(element) {
  const subject = textOf(element, ".subject");
  const fold = one(element, ".fold", HTMLDetailsElement);
  const checks = all(element, ".check", HTMLElement).map((check) => ({
    element: check,
    statuses: (check.dataset.status ?? "").split(" "),
    text: `${subject} ${textOf(check, ".words")}`,
  }));
  return { element, fold, checks, wasOpen: fold.open };
}

/** @typedef {ReturnType<typeof readRequirement>["checks"][number]} Check */

const form = one(document, "#filters", HTMLFormElement);
const areas = all(document, ".area", HTMLElement).map((element) => ({
  element,
  requirements: all(element, ".requirement", HTMLElement).map(readRequirement),
}));
const requirements = areas.flatMap((area) => area.requirements);
const checks = requirements.flatMap((requirement) => requirement.checks);
let wasFiltered = false;

/** @returns {((check: Check) => boolean)[]} A test for each filter that is set. */
function readFilters() {
  const values = new FormData(form);
  const statuses = values.getAll("status");
  const family = values.get("family");
  const words = one(form, "[name=text]", HTMLInputElement).value.toLowerCase().match(/\S+/g);
  /** @type {ReturnType<typeof readFilters>} */
  const tests = [];
  if (statuses.length > 0) tests.push((check) => check.statuses.some((own) => statuses.includes(own)));
  if (family) tests.push((check) => check.element.dataset.family === family);
  if (words) tests.push((check) => words.every((word) => check.text.includes(word)));
  if (values.has("differs")) tests.push((check) => "differs" in check.element.dataset);
  return tests;
}

/** @param {HTMLElement} [linked] A check to show although the filters would hide it. */
function applyFilters(linked) {
  const tests = readFilters();
  const isFiltered = tests.length > 0;
  const matches = checks.filter((check) => tests.every((test) => test(check)));
  const shown = new Set(matches.map((check) => check.element));
  if (linked) shown.add(linked);

  for (const check of checks) check.element.hidden = !shown.has(check.element);
  for (const requirement of requirements) {
    requirement.element.hidden = requirement.checks.every((check) => check.element.hidden);
    // Matches are unfolded. Without a filter, the folds are as the reader last left them.
    if (!wasFiltered) requirement.wasOpen = requirement.fold.open;
    requirement.fold.open = isFiltered || requirement.wasOpen;
  }
  for (const area of areas) area.element.hidden = area.requirements.every((own) => own.element.hidden);
  wasFiltered = isFiltered;

  const whole = `${checks.length} ${checks.length === 1 ? "check" : "checks"}`;
  const count = isFiltered ? `${matches.length} of ${whole}` : whole;
  const extra = shown.size > matches.length ? ", and the one in the link" : "";
  one(document, "#count", HTMLElement).textContent = count + extra;
  one(document, "#nothing", HTMLElement).hidden = !isFiltered || shown.size > 0;
}

/** @param {string} fragment With its `#`. */
function reveal(fragment) {
  // As a browser does: the fragment as it is, and then with its escapes undone.
  const decoded = new URLSearchParams(`id=${fragment.slice(1).replace(/[+&]/g, encodeURIComponent)}`);
  const target = document.getElementById(fragment.slice(1)) ?? document.getElementById(decoded.get("id") ?? "");
  const check = target?.closest(".check");
  if (!(check instanceof HTMLElement)) return;
  if (check.hidden) applyFilters(check);
  const fold = check.closest(".requirement")?.querySelector(".fold");
  for (const details of [fold, check.querySelector("details")]) details?.setAttribute("open", "");
  check.scrollIntoView();
}

form.addEventListener("input", () => applyFilters());
form.addEventListener("submit", (event) => event.preventDefault());
// The event comes before the fields are emptied.
form.addEventListener("reset", () => setTimeout(() => applyFilters()));
window.addEventListener("hashchange", () => reveal(location.hash));
// A link to where the page already is changes no hash.
document.addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  if (link?.hash === location.hash) reveal(location.hash);
});
form.hidden = false;
reveal(location.hash);
