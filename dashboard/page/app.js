// Shows the view that the address names, and keeps it up to date.
import { flatten, html } from "./dom.js";
import { failures } from "./failures.js";
import { hosts } from "./hosts.js";
import { job } from "./job.js";
import { overview } from "./overview.js";
import { queues } from "./queues.js";
import { ask, keepToken, takeTokenFromAddress, Unauthorized } from "./store.js";
import { task } from "./task.js";
import { card, note } from "./widgets.js";

/** @type {Map<string, View>} */
const views = new Map(Object.entries({ job, task, hosts, queues, failures }));
const element = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const main = element("main");

// The page rests this many times as long as it has worked, so it costs a large store little.
const restFactor = 50;
const [shortestRestMs, longestRestMs] = [2000, 30000];
let timer = 0;
let turn = 0;
let lastCostMs = 0;

/** Keeps the keyboard's place, and what is scrolled. @param {Child} content */
function redraw(content) {
  const all = (/** @type {string} */ selector) => /** @type {HTMLElement[]} */ ([...main.querySelectorAll(selector)]);
  const focused = document.activeElement;
  const alike = () =>
    all("a:not([tabindex]), input, pre, .scroll").filter(
      (one) =>
        one.tagName === focused?.tagName &&
        (one.getAttribute("href") === focused.getAttribute("href") || one.textContent === focused.textContent),
    );
  const place = alike().findIndex((one) => one === focused);
  const scrolled = all(".scroll, pre").map(({ scrollLeft, scrollTop }) => ({ left: scrollLeft, top: scrollTop }));
  main.replaceChildren(...flatten(content));
  all(".scroll, pre").forEach((one, n) => one.scrollTo(scrolled[n] ?? {}));
  if (place >= 0) (alike()[place] ?? main).focus({ preventScroll: true });
}

function widthOfCards() {
  const { paddingLeft } = getComputedStyle(main);
  return main.clientWidth - 2 * parseFloat(paddingLeft) - (innerWidth > 700 ? 34 : 26);
}

function askForToken() {
  const input = /** @type {HTMLInputElement} */ (
    html("input", { type: "password", "aria-label": "Token", autocomplete: "off" })
  );
  const form = html("form", { class: "row" }, input, html("button", {}, "Open"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keepToken(input.value.trim().replace(/.*token=/, ""));
    void refresh(true);
  });
  main.replaceChildren(
    card(
      "This page needs its token",
      null,
      note("It is in the address that ", html("code", {}, "faust dashboard"), " printed."),
      form,
    ),
  );
  input.focus();
}

function isInUse() {
  return (
    (document.activeElement instanceof HTMLInputElement &&
      document.activeElement.value !== document.activeElement.defaultValue) ||
    getSelection()?.isCollapsed === false
  );
}

/** @param {boolean} isAsked by the user, and not by the clock */
async function refresh(isAsked) {
  clearTimeout(timer);
  const mine = ++turn;
  const began = performance.now();
  const [address, options] = location.hash.slice(2).split("?");
  const path = address.split("/");
  let problem = "";
  try {
    if (path.slice(1).some((part) => !/^\d{1,18}$/.test(part))) throw new Error("There is no such page.");
    if (isAsked || !(document.hidden || isInUse())) {
      const { title, draw } = await (views.get(path[0]) ?? overview)(
        { path, options: new URLSearchParams(options) },
        ask,
      );
      if (mine !== turn) return;
      document.title = `${title} · FAUST`;
      redraw(draw(widthOfCards()));
      main.dataset.shows = location.hash || "#/";
    }
  } catch (error) {
    if (mine !== turn) return;
    if (error instanceof Unauthorized) return askForToken();
    problem = error instanceof Error ? error.message : String(error);
    if (main.dataset.shows !== (location.hash || "#/")) main.replaceChildren();
  }
  element("#problem").hidden = !problem;
  element("#problem").textContent = problem;
  const status = problem ? "Not live" : "Live";
  if (element("#status").textContent !== status) element("#status").textContent = status;
  // One slow answer, such as the first, says little.
  const costMs = problem ? 0 : performance.now() - began;
  const rest = Math.min(Math.max(restFactor * Math.min(costMs, lastCostMs), shortestRestMs), longestRestMs);
  lastCostMs = isAsked ? 0 : costMs;
  timer = setTimeout(refresh, rest, false);
}

async function navigate() {
  const pageOf = (/** @type {string} */ hash) => hash.split("?")[0] || "#/";
  const page = pageOf(location.hash);
  const isNew = main.dataset.shows !== undefined && pageOf(main.dataset.shows) !== page;
  const section = /^#\/(hosts|queues|failures)/.exec(page)?.[0] ?? "#/";
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.getAttribute("href") === section ? "page" : null;
  await refresh(true);
  if (!isNew) return;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function applyTheme() {
  const isDark =
    (localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) ===
    "dark";
  document.documentElement.classList.toggle("dark", isDark);
  element("#theme").textContent = isDark ? "Light" : "Dark";
}

takeTokenFromAddress();
applyTheme();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyTheme);
element("#theme").addEventListener("click", () => {
  localStorage.setItem("theme", document.documentElement.classList.contains("dark") ? "light" : "dark");
  applyTheme();
});
element("#skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", navigate);
addEventListener("resize", () => {
  clearTimeout(timer);
  timer = setTimeout(refresh, 150, false);
});
document.addEventListener("visibilitychange", () => refresh(false));
void navigate();
