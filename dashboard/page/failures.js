import { html } from "./dom.js";
import { asSeen, cause, count, counted } from "./format.js";
import { badge, card, note, taskLink } from "./widgets.js";

/** @param {Failures["groups"][number]} group */
function groupCard(group) {
  const idOf = (/** @type {{ job: number, index: number }} */ task) => `${task.job}.${task.index}`;
  const isAll = group.tasks <= group.examples.length;
  const examples = group.examples.map((task, n) => [
    n > 0 && ", ",
    html("a", { href: taskLink(task, task.position) }, idOf(task)),
  ]);
  return card(
    counted(group.tasks, "task"),
    [badge("failed", cause(group)), group.hosts && note(`on ${group.hosts.join(", ")}`)],
    group.message && html("p", {}, group.message),
    group.last_words && html("pre", {}, asSeen(group.last_words)),
    note(
      examples,
      isAll
        ? ". To run again: "
        : ` and ${count(group.tasks - examples.length)} more. To run again all of this cause: `,
      html(
        "code",
        {},
        isAll
          ? `faust retry ${group.examples.map(idOf).join(" ")}`
          : `faust retry ${group.jobs.join(" ")} --cause ${group.cause}`,
      ),
    ),
  );
}

/** @type {View} */
export async function failures({ options }, ask) {
  const job = options.get("job");
  /** @type {Failures} */
  const { failed, sampled, groups } = await ask("failures", { job });
  return {
    title: "Failures",
    draw: () => [
      html(
        "div",
        { class: "row" },
        html("h1", {}, "Failures"),
        note(
          counted(failed, "task"),
          job && [" of ", html("a", { href: `#/job/${encodeURIComponent(job)}` }, `job ${job}`)],
          sampled < failed && `, of which ${count(sampled)} are grouped here`,
        ),
      ),
      groups.length ? groups.map(groupCard) : card("Nothing has failed", null),
    ],
  };
}
