// The pieces that all views are made of.
import { html } from "./dom.js";
import { count, label } from "./format.js";

/** @param {string} state @param {string} [words] */
export function badge(state, words = state) {
  return html("span", { class: `badge ${state.replaceAll(" ", "-")}` }, words);
}

/** @param {Child} title @param {Child} aside @param {Child[]} content */
export function card(title, aside, ...content) {
  return html("section", { class: "card" }, html("div", { class: "row" }, html("h2", {}, title), aside), content);
}

/** @param {Child[]} content */
export function note(...content) {
  return html("p", { class: "faint" }, content);
}

/** @param {Child[]} content */
export function atEnd(...content) {
  return html("span", { class: "row end" }, content);
}

/** @param {Record<string, string>} meanings of the styles */
export function legend(meanings) {
  return atEnd(Object.entries(meanings).map(([style, words]) => html("span", { class: `key ${style}` }, words)));
}

/** @param {string} href @param {string} words @param {boolean} [isCurrent] */
export function button(href, words, isCurrent = false) {
  return html("a", { class: "button", href, "aria-current": isCurrent && "true" }, words);
}

/** @param {Record<string, Child>} values */
export function figures(values) {
  const pairs = Object.entries(values).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", { class: "figures" }, pairs);
}

/** @param {Counts} counts */
export function progress({ tasks, done, failed, canceled, running = 0 }) {
  const shares = Object.entries({ done, failed, canceled, running })
    .filter(([, n]) => n > 0)
    .map(([state, n]) => {
      const share = html("span", { class: state });
      share.style.width = `max(2px, ${(100 * n) / tasks}%)`;
      return share;
    });
  const ended = done + failed + canceled;
  return html(
    "div",
    {
      class: "bar",
      role: "progressbar",
      "aria-valuenow": ended,
      "aria-valuemax": tasks,
      "aria-label": `${count(ended)} of ${count(tasks)} tasks have ended`,
    },
    shares,
  );
}

/** @param {string} name @param {Child} content */
export function scroller(name, content) {
  return html("div", { class: "scroll", role: "group", "aria-label": name }, content);
}

/** @template Row @param {string} name @param {Row[]} rows @param {Column<Row>[]} columns */
export function table(name, rows, columns) {
  const head = html(
    "tr",
    {},
    columns.map(({ title, style }) => html("th", { class: style, scope: "col" }, title)),
  );
  const body = rows.map((row) =>
    html(
      "tr",
      {},
      columns.map(({ cell, style }) => html("td", { class: style }, cell(row))),
    ),
  );
  return scroller(name, html("table", {}, html("thead", {}, head), html("tbody", {}, body)));
}

/** @param {{ part: number }} part @param {number} position @returns {string} */
export function taskLink({ part }, position) {
  return `#/task/${part}/${position}`;
}

/** @param {Run["callees"]} jobs that tasks have started */
export function callees(jobs) {
  return (
    jobs.length > 0 &&
    card(
      "Jobs that it started",
      jobs.length >= 20 && note("The first 20"),
      table("Jobs", jobs, [
        { title: "Job", cell: (job) => html("a", { href: `#/job/${job.job}` }, `${job.job} ${label(job)}`) },
        { title: "State", cell: (job) => badge(job.state) },
      ]),
    )
  );
}
