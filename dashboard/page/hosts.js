import { chart } from "./chart.js";
import { html, queryString } from "./dom.js";
import { count, counted, secondsBetween, size } from "./format.js";
import { atEnd, badge, button, card, legend, note } from "./widgets.js";

const hostsPerPage = 48;

/** @param {Host} host @param {string} now @param {number} seconds @param {number} width */
function hostCard(host, now, seconds, width) {
  const samples = [...host.history, { at: now, busy_cores: host.busy_cores, load: host.load }];
  const trace = (/** @type {"busy_cores" | "load"} */ name) =>
    samples.map((sample) => /** @type {[number, number | null]} */ ([secondsBetween(sample.at, now), sample[name]]));
  const facts = [
    `${count(host.busy_cores)} of ${counted(host.cores, "core")} busy`,
    size(host.memory),
    host.gpus > 0 && counted(host.gpus, "GPU"),
    host.site,
    host.pool,
  ];
  return card(
    host.name,
    badge(host.state),
    note(facts.filter(Boolean).join(" · ")),
    host.problem && html("p", {}, host.problem),
    chart(
      { name: `Busy cores and load of ${host.name}`, width, height: 110, seconds, top: Math.max(host.cores, 1) },
      { running: trace("busy_cores"), held: trace("load") },
    ),
  );
}

/** @type {View} */
export async function hosts({ options }, ask) {
  const [minutes, after] = [options.get("minutes") ?? "15", options.get("after")];
  /** @type {{ now: string, seconds: number, hosts: Host[] }} */
  const { now, seconds, hosts: all } = await ask("hosts", { minutes, after });
  const spans = Object.entries({ 15: "15 min", 60: "1 h", 360: "6 h", 1440: "24 h" });
  return {
    title: "Hosts",
    draw: (width) => {
      // As .cards lays them out: each has 34 pixels of its own, and 16 between.
      const across = Math.max(Math.floor((width + 50) / 376), 1);
      return [
        html(
          "div",
          { class: "row" },
          html("h1", {}, "Hosts"),
          atEnd(
            legend({ running: "busy cores", held: "load" }),
            spans.map(([value, words]) =>
              button(`#/hosts${queryString({ minutes: value, after })}`, words, value === minutes),
            ),
          ),
        ),
        all.length
          ? html(
              "div",
              { class: "cards" },
              all.map((host) => hostCard(host, now, seconds, Math.floor((width + 50) / across - 50))),
            )
          : card(
              "No hosts yet",
              null,
              note(
                html("code", {}, "faust up"),
                " adds this machine, and ",
                html("code", {}, "faust host add"),
                " others.",
              ),
            ),
        all.length === hostsPerPage &&
          html(
            "div",
            { class: "row" },
            button(`#/hosts${queryString({ minutes, after: all[hostsPerPage - 1].name })}`, "More"),
          ),
      ];
    },
  };
}
