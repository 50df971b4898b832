import { html } from "./dom.js";
import { count, duration, secondsBetween, time } from "./format.js";
import { badge, card, figures, note, table } from "./widgets.js";

/** @param {Queue} queue @param {string} now */
function queueCard(queue, now) {
  return card(
    queue.name,
    [badge(queue.state), note([queue.system, queue.partition, `via ${queue.host}`].filter(Boolean).join(" · "))],
    queue.problem && html("p", {}, queue.problem),
    figures({
      "Our nodes": count(queue.own_running),
      "Asked for": count(queue.own_queued),
      "Usual wait": duration(queue.wait_s),
      "Node hours": count(queue.node_hours),
      "Cluster busy": queue.nodes_total === null ? "–" : `${count(queue.nodes_busy)} of ${count(queue.nodes_total)}`,
      "Down; queued": `${count(queue.nodes_down)}; ${count(queue.nodes_queued)}`,
    }),
    queue.allocations.length > 0 &&
      table(`Allocations of ${queue.name}`, queue.allocations, [
        { title: "Batch job", cell: (one) => one.batch_id ?? "–" },
        { title: "State", cell: (one) => badge(one.state) },
        { title: "Nodes", cell: (one) => count(one.nodes), style: "number" },
        {
          title: "Left",
          cell: (one) => one.state === "running" && one.ends_at && duration(secondsBetween(now, one.ends_at)),
          style: "number",
        },
        { title: "Started", cell: (one) => time(one.started_at), style: "wide" },
        { title: "Note", cell: (one) => one.message, style: "wide" },
      ]),
  );
}

/** @type {View} */
export async function queues(_route, ask) {
  /** @type {{ now: string, queues: Queue[] }} */
  const { now, queues: all } = await ask("queues");
  return {
    title: "Queues",
    draw: () => [
      html("h1", {}, "Queues"),
      all.length
        ? all.map((queue) => queueCard(queue, now))
        : card(
            "No batch systems yet",
            null,
            note(html("code", {}, "faust pool add slurm --via me@cluster -t 4h --max-nodes 8"), " adds one."),
          ),
    ],
  };
}
