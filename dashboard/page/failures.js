import { html } from "./dom.js";
import { cause, count, counted } from "./format.js";
import { badge, card, note, taskLink } from "./widgets.js";

/** @param {Failures["groups"][number]} group */
function groupCard(group) {
  const examples = group.examples.map((task, n) => [
    n > 0 && ", ",
    html("a", { href: taskLink(task, task.position) }, `${task.job}.${task.index}`),
  ]);
  return card(
    counted(group.tasks, "task"),
    [badge("failed", cause(group)), group.hosts && note(`on ${group.hosts.join(", ")}`)],
    group.message && html("p", {}, group.message),
    group.last_words && html("pre", {}, group.last_words),
    note(
      examples,
      group.tasks > examples.length && ` and ${count(group.tasks - examples.length)} more. To run them again: `,
      group.tasks <= examples.length && ". To run again: ",
      html("code", {}, `faust retry ${group.examples[0].job} --cause ${group.cause}`),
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
