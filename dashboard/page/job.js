import { html, queryString } from "./dom.js";
import { cause, count, duration, finish, label, secondsBetween, taskId, time } from "./format.js";
import { gantt } from "./gantt.js";
import { graph } from "./graph.js";
import { criticalPath, stretchesOf, workOf } from "./timeline.js";
import {
  atEnd,
  badge,
  button,
  callees,
  card,
  figures,
  legend,
  note,
  progress,
  scroller,
  table,
  taskLink,
} from "./widgets.js";

const tasksPerPage = 50;

/** @param {Job} job @param {string} now */
function summary(job, now) {
  return [
    html(
      "div",
      { class: "row" },
      html("h1", {}, label(job)),
      badge(job.state),
      note(
        `Job ${job.job} of ${job.owner}, in ${job.application}, submitted ${time(job.submitted_at)}`,
        job.started_by !== null && [" by ", html("a", { href: taskLink({ part: job.started_by }, 0) }, "a task")],
      ),
    ),
    html(
      "section",
      { class: "card" },
      figures({
        Done: `${count(job.done)} of ${count(job.tasks)}`,
        Running: count(job.running),
        Waiting: count(job.pending + job.held + job.suspended),
        Failed: job.failed ? html("a", { href: `#/failures?job=${job.job}` }, count(job.failed)) : "0",
        ...(job.canceled > 0 && { Canceled: count(job.canceled) }),
        [job.ended_at || job.expected_end
          ? `${job.ended_at ? "Ended" : "Ends about"} ${time(job.ended_at ?? job.expected_end)}`
          : "Ends"]: finish(job, now),
      }),
      progress(job),
      job.command && job.kind !== "workflow" && html("code", { class: "faint" }, job.command.slice(0, 500)),
    ),
  ];
}

/** @param {Run} run @param {Job} job @param {Stretch[]} stretches @param {Stretch[]} critical @param {number} width */
function schedule(run, job, stretches, critical, width) {
  const large = run.parts.find((part) => part.job === job.job && (part.start > 0 || part.stop < part.end_position));
  const jump = (/** @type {number} */ from, /** @type {string} */ words) =>
    button(`#/job/${job.job}?from=${Math.max(from, 0)}`, words);
  return card(
    "Schedule",
    legend({ done: "done", running: "running", failed: "failed", planned: "planned", critical: "critical path" }),
    stretches.length
      ? scroller("Schedule", gantt(stretches, critical, Date.parse(run.now), width))
      : note("Nothing has started or been planned yet. ", html("code", {}, `faust why ${job.job}`), " says why."),
    critical.length > 1 &&
      html(
        "p",
        { class: "faint", id: "critical" },
        "Critical path: ",
        critical
          .slice(-20)
          .map((one, n) => [
            (n > 0 || critical.length > 20) && " → ",
            html(
              "a",
              { href: taskLink(one.part, one.position) },
              `${label(one.part).slice(0, 30)} (${taskId(one.part, one.position)})`,
            ),
          ]),
      ),
    large &&
      html(
        "div",
        { class: "row" },
        note(`Tasks ${taskId(large, large.start)} to ${taskId(large, large.stop - 1)}, of ${count(large.tasks)}`),
        atEnd(
          large.start > 0 && [jump(0, "First"), jump(large.start - large.width, "Earlier")],
          large.stop < large.end_position && jump(large.stop, "Later"),
          button(`#/job/${job.job}`, "Follow"),
        ),
      ),
  );
}

/** @param {Run} run @param {Job} job @param {URLSearchParams} options */
function tasks(run, job, options) {
  const latest = new Map(
    [...run.attempts].sort((a, b) => a.attempt - b.attempt).map((one) => [`${one.part}/${one.position}`, one]),
  );
  const own = new Map(
    workOf(run)
      .filter((part) => part.job === job.job || part.node !== null)
      .map((part) => [part.part, part]),
  );
  const all = run.ranges.flatMap((range) => {
    const part = own.get(range.part);
    if (!part) return [];
    const first = Math.max(range.first_position, part.start);
    const length = Math.min(range.end_position, part.stop) - first;
    return Array.from({ length }, (_, n) => ({
      part,
      range,
      position: first + n,
      last: range.host ? undefined : latest.get(`${part.part}/${first + n}`),
    }));
  });
  const skip = Math.max(Number(options.get("skip")) || 0, 0);
  const page = (/** @type {number} */ to, /** @type {string} */ words) =>
    button(`#/job/${job.job}${queryString({ from: options.get("from"), skip: to })}`, words);
  return card(
    "Tasks",
    atEnd(
      skip > 0 && page(Math.max(skip - tasksPerPage, 0), "Previous"),
      skip + tasksPerPage < all.length && page(skip + tasksPerPage, "Next"),
    ),
    table("Tasks", all.slice(skip, skip + tasksPerPage), [
      {
        title: "Task",
        cell: ({ part, position }) =>
          html("a", { href: taskLink(part, position) }, taskId(part, position), own.size > 1 && ` ${label(part)}`),
      },
      { title: "State", cell: ({ range }) => badge(range.state) },
      {
        title: "Host",
        cell: ({ range, last }) =>
          range.host ??
          last?.host ??
          (range.planned_host && html("span", { class: "faint" }, `${range.planned_host}, planned`)),
      },
      {
        title: "Time",
        cell: ({ range, last }) =>
          duration(range.started_at ? secondsBetween(range.started_at, run.now) : (last?.wall_s ?? null)),
        style: "number",
      },
      { title: "Attempts", cell: ({ last }) => last && count(last.attempt), style: "number wide" },
      {
        title: "Cause",
        cell: ({ range }) => range.cause && range.cause !== "success" && cause({ cause: range.cause }),
        style: "wide",
      },
    ]),
  );
}

/** @type {View} */
export async function job({ path, options }, ask) {
  /** @type {Run} */
  const run = await ask("job", { job: path[1], from: options.get("from") });
  const found = run.job;
  if (!found)
    return {
      title: "No such job",
      draw: () => card(`There is no job ${path[1]}`, null, note("It may have been purged.")),
    };
  const stretches = stretchesOf(run);
  const critical = run.edges.length ? criticalPath(stretches, run.edges) : [];
  return {
    title: label(found),
    draw: (width) => [
      summary(found, run.now),
      schedule(run, found, stretches, critical, width),
      run.parts.filter(({ node }) => node === null).length > 1 &&
        card("Graph", run.parts.length >= 300 && note("The first 300 parts"), scroller("Graph", graph(run, critical))),
      callees(run.callees),
      tasks(run, found, options),
    ],
  };
}
