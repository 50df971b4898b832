import { chart } from "./chart.js";
import { html, queryString } from "./dom.js";
import { count, finish, label, time } from "./format.js";
import { atEnd, badge, button, card, figures, legend, note, progress, table } from "./widgets.js";

const jobsPerPage = 25;

/** @param {string | null} words */
function search(words) {
  const input = /** @type {HTMLInputElement} */ (
    html("input", { type: "search", value: words, placeholder: "Name, app or user", "aria-label": "Find jobs" })
  );
  const form = html("form", { role: "search" }, input);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = `/${queryString({ q: input.value.trim() })}`;
  });
  return form;
}

/** @param {Overview} data @param {number} width */
function pace({ pace, step_s: step }, width) {
  const rates = (/** @type {"done" | "failed"} */ kind) =>
    Array.from(
      { length: 61 },
      (_, n) =>
        /** @type {[number, number]} */ ([
          (60 - n) * step,
          (pace.find(({ ago }) => ago === 60 - n)?.[kind] ?? 0) / step,
        ]),
    );
  return card(
    "Tasks a second",
    legend({ done: "done", failed: "failed or stopped" }),
    chart(
      { name: "Tasks that ended each second", width, height: 130, seconds: 60 * step, top: 1 },
      { done: rates("done"), ...(pace.some(({ failed }) => failed) && { failed: rates("failed") }) },
    ),
  );
}

/** @type {View} */
export async function overview({ options }, ask) {
  const [q, before] = [options.get("q"), options.get("before")];
  /** @type {Overview} */
  const data = await ask("overview", { q, before });
  const { jobs, fleet, now } = data;
  const list = () =>
    table("Jobs", jobs, [
      {
        title: "Job",
        cell: (job) =>
          html("a", { href: `#/job/${job.job}` }, html("span", { class: "faint" }, `${job.job} `), label(job)),
      },
      { title: "State", cell: (job) => badge(job.state) },
      { title: "Progress", cell: progress },
      { title: "Done", cell: (job) => `${count(job.done)} / ${count(job.tasks)}`, style: "number wide" },
      {
        title: "Failed",
        cell: (job) => job.failed > 0 && html("a", { href: `#/failures?job=${job.job}` }, count(job.failed)),
        style: "number wide",
      },
      { title: "Ends", cell: (job) => finish(job, now), style: "wide" },
      { title: "Application", cell: (job) => job.application, style: "wide" },
      { title: "User", cell: (job) => job.owner, style: "wide" },
      { title: "Submitted", cell: (job) => time(job.submitted_at), style: "wide" },
    ]);
  const nothing = () =>
    q || before ? note("No job matches.") : note("No jobs yet. Try ", html("code", {}, "faust run -- echo hello"));
  return {
    title: "Jobs",
    draw: (width) => [
      html("h1", {}, "Jobs"),
      html(
        "section",
        { class: "card" },
        figures({
          Running: count(fleet.running),
          Waiting: count(Math.max(data.unfinished - fleet.running, 0)),
          "Cores busy": `${count(fleet.busy_cores)} of ${count(fleet.cores)}`,
          "Hosts up": `${count(fleet.up)} of ${count(fleet.hosts)}`,
        }),
      ),
      pace(data, width),
      card(
        before ? "Earlier" : "Newest",
        atEnd(search(q)),
        jobs.length ? list() : nothing(),
        html(
          "div",
          { class: "row" },
          before && button(`#/${queryString({ q })}`, "Newest"),
          jobs.length === jobsPerPage &&
            button(`#/${queryString({ q, before: jobs[jobsPerPage - 1].job })}`, "Earlier"),
        ),
      ),
    ],
  };
}
