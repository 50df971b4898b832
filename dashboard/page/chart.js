// Values over time.
import { svg } from "./dom.js";
import { count, duration } from "./format.js";

/** A round step, in seconds, that cuts a span into at most so many. @param {number} span @param {number} most */
export function timeStep(span, most) {
  const steps = [
    0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600,
    43200,
  ];
  return steps.find((step) => span / step <= most) ?? 86400 * Math.ceil(span / 86400 / most);
}

/**
 * @param {{ name: string, width: number, height: number, seconds: number, top: number }} frame
 * @param {Record<string, [number, number | null][]>} series by style: seconds ago and a value, oldest first; the first is filled
 */
export function chart({ name, width, height, seconds, top }, series) {
  const [left, right, upper, lower] = [44, width - 14, 8, height - 20];
  const highest = Math.max(top, ...Object.values(series).flatMap((points) => points.map(([, value]) => value ?? 0)));
  const unit = 10 ** Math.floor(Math.log10(highest));
  const ceiling = Math.ceil(highest / unit) * unit;
  const x = (/** @type {number} */ ago) => right - (Math.min(ago, seconds) / seconds) * (right - left);
  const y = (/** @type {number} */ value) => lower - (value / ceiling) * (lower - upper);
  const step = timeStep(seconds, (right - left) / 95);
  const ticks = Array.from({ length: Math.floor(seconds / step) + 1 }, (_, n) => n * step);
  const traces = Object.entries(series).map(([style, points], n) => {
    const line = points.map(([ago, value]) => `${x(ago).toFixed(1)},${y(value ?? 0).toFixed(1)}`).join(" ");
    return svg(
      "g",
      { class: style },
      n === 0 &&
        svg("polygon", { class: "area", points: `${x(points[0]?.[0] ?? 0)},${lower} ${line} ${right},${lower}` }),
      svg("polyline", { class: "trace", points: line }),
    );
  });
  return svg(
    "svg",
    { width, height, role: "img", "aria-label": name },
    [0, ceiling / 2, ceiling].map((value) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg(
        "text",
        { x: left - 6, y: y(value) + 4, "text-anchor": "end" },
        value >= 1e4 ? `${count(value / 1000)}k` : count(value),
      ),
    ]),
    ticks.map((ago) =>
      svg("text", { x: x(ago), y: height - 4, "text-anchor": "middle" }, ago ? `−${duration(ago)}` : "now"),
    ),
    traces.reverse(),
  );
}
