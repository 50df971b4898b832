// A row for each host: what ran there, and below that, thinner, what was planned.
import { timeStep } from "./chart.js";
import { svg } from "./dom.js";
import { duration, label, taskId } from "./format.js";
import { lanesOf } from "./timeline.js";
import { taskLink } from "./widgets.js";

/** @param {Stretch[]} stretches @param {Stretch[]} critical @param {number} now @param {number} width */
export function gantt(stretches, critical, now, width) {
  const hosts = [...new Set(stretches.map(({ host }) => host))].sort((a, b) =>
    a.localeCompare(b, "en", { numeric: true }),
  );
  const longestName = width < 500 ? 8 : 20;
  const left = 14 + 7.5 * Math.min(Math.max(...hosts.map((host) => host.length)), longestName);
  const first = Math.min(...stretches.map(({ from }) => from));
  const span = Math.max(Math.max(...stretches.map(({ to }) => to)) - first, 1);
  const x = (/** @type {number} */ moment) => left + ((moment - first) / span) * (width - left - 24);

  /** @param {Stretch} one @param {number} y @param {number} height */
  const bar = (one, y, height) => {
    const style = `mark ${one.isPlan ? "planned" : one.state} ${critical.includes(one) ? "critical" : ""}`;
    const length = x(one.to) - x(one.from);
    const words = `${taskId(one.part, one.position)} ${label(one.part)}: ${one.isPlan ? "planned" : one.state}, ${duration((one.to - one.from) / 1000)}`;
    // The table of tasks has the same links, for the keyboard.
    return svg(
      "a",
      { href: taskLink(one.part, one.position), tabindex: -1 },
      svg(
        "rect",
        { class: style, x: x(one.from), y, width: Math.max(length - (length > 4 ? 1.5 : 0), 1), height, rx: 2 },
        svg("title", {}, words),
      ),
    );
  };

  let y = 22;
  const rows = hosts.map((host) => {
    const top = y;
    y += 6;
    const bars = [false, true].map((isPlan) => {
      const lanes = lanesOf(stretches.filter((one) => one.host === host && one.isPlan === isPlan));
      const pitch = Math.max(isPlan ? Math.min(5, 40 / lanes.length) : Math.min(16, 128 / lanes.length), 2);
      return lanes.map((lane) => {
        y += pitch;
        return lane.map((one) => bar(one, y - pitch, pitch - Math.min(2, pitch / 4)));
      });
    });
    y = Math.max(y + 4, top + 28);
    const name = host.length > longestName ? `${host.slice(0, longestName - 1)}…` : host;
    return svg(
      "g",
      { class: "host" },
      svg("line", { class: "grid", x1: 0, x2: width, y1: top, y2: top }),
      svg("text", { class: "name", x: 0, y: top + 18 }, name, svg("title", {}, host)),
      bars,
    );
  });
  const step = timeStep(span / 1000, (width - left) / 80);
  const ticks = Array.from({ length: Math.floor(span / 1000 / step) + 1 }, (_, n) => {
    const at = x(first + n * step * 1000);
    return [
      svg("line", { class: "grid", x1: at, x2: at, y1: 16, y2: y }),
      svg("text", { x: at, y: 11, "text-anchor": "middle" }, n ? duration(n * step) : "0"),
    ];
  });
  return svg(
    "svg",
    { class: "gantt", width, height: y, role: "img", "aria-label": "Tasks on each host over time" },
    ticks,
    rows,
    now <= first + span && svg("line", { class: "now", x1: x(now), x2: x(now), y1: 16, y2: y }),
  );
}
