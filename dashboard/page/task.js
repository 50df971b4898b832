import { html } from "./dom.js";
import { asSeen, cause, duration, label, secondsBetween, size, taskId, time } from "./format.js";
import { badge, callees, card, figures, note } from "./widgets.js";

/** @param {string} name @param {string | null} text @param {number} bytes @param {string} command that shows all of it */
function stream(name, text, bytes, command) {
  if (bytes === 0) return null;
  if (text === null) return note(`Only its user can see its ${name.toLowerCase()}.`);
  const isCut = new TextEncoder().encode(text).length < bytes * 0.9;
  return html(
    "div",
    {},
    html("h3", {}, name),
    html("pre", { tabindex: 0, role: "group", "aria-label": name }, asSeen(text)),
    isCut && note(`This is the end of ${size(bytes)}. `, html("code", {}, command), " has all of it."),
  );
}

/** @param {TaskDetails["attempts"][number]} attempt @param {string} id */
function attemptCard(attempt, id) {
  const { log } = attempt;
  const logs = `faust logs --attempt ${attempt.attempt} ${id}`;
  return card(
    `Attempt ${attempt.attempt}`,
    [
      badge(attempt.cause === "success" ? "done" : "failed", cause(attempt)),
      attempt.stale && note("It came too late to count."),
    ],
    figures({
      Host: attempt.host,
      Started: time(attempt.started_at),
      Time: duration(attempt.wall_s),
      CPU: duration(attempt.cpu_s),
      Memory: size(attempt.peak_memory || null),
    }),
    attempt.message && html("p", {}, attempt.message),
    log
      ? [
          stream("Output", log.stdout, log.stdout_size, logs),
          stream("Errors", log.stderr, log.stderr_size, `${logs} --stderr`),
        ]
      : note("The store has no output of it."),
  );
}

/** @type {View} */
export async function task({ path }, ask) {
  /** @type {TaskDetails} */
  const { now, part, range, attempts, callees: started } = await ask("task", { part: path[1], position: path[2] });
  if (!part || !range)
    return {
      title: "No such task",
      draw: () => card("There is no such task", null, note("Its job may have been purged.")),
    };
  const id = taskId(part, Number(path[2]));
  return {
    title: `Task ${id}`,
    draw: () => [
      html(
        "div",
        { class: "row" },
        html("h1", {}, `Task ${id}`),
        badge(range.state),
        note("of ", html("a", { href: `#/job/${part.job}` }, label(part))),
      ),
      part.command && html("code", { class: "faint" }, part.command.slice(0, 5000)),
      range.started_at &&
        card(
          "Under way",
          null,
          figures({
            Host: range.host,
            Started: time(range.started_at),
            Time: duration(secondsBetween(range.started_at, now)),
          }),
          note("Its output comes here when it ends. Until then: ", html("code", {}, `faust logs --follow ${id}`)),
        ),
      !range.started_at &&
        !attempts.length &&
        !started.length &&
        card(
          range.cause ? `Never started: ${cause({ cause: range.cause })}` : "Not started",
          null,
          range.planned_host &&
            !range.cause &&
            note(`Planned for ${range.planned_host} at ${time(range.planned_start)}.`),
          note(html("code", {}, `faust why ${id}`), " says why."),
        ),
      callees(started),
      attempts.map((attempt) => attemptCard(attempt, id)),
    ],
  };
}
