// A graph's parts in columns, each to the right of all that it waits for.
import { svg } from "./dom.js";
import { count, label } from "./format.js";
import { nodeOf } from "./timeline.js";
import { taskLink } from "./widgets.js";

const box = { width: 150, height: 46, across: 198, down: 56 };

/** @param {Run} run @returns {Map<number, { x: number, y: number }>} */
function layOut({ parts, edges }) {
  /** @type {Map<number, number[]>} */
  const parents = new Map(parts.map(({ part }) => [part, []]));
  for (const [parent, child] of edges) parents.get(child)?.push(parent);
  /** @type {Map<number, number>} */
  const depths = new Map();
  /** @param {number} part @returns {number} */
  const depthOf = (part) => {
    if (!depths.has(part)) {
      depths.set(part, 0);
      depths.set(part, Math.max(-1, ...(parents.get(part) ?? []).map(depthOf)) + 1);
    }
    return depths.get(part) ?? 0;
  };
  /** @type {number[][]} */
  const columns = [];
  for (const { part } of parts) (columns[depthOf(part)] ??= []).push(part);

  /** @type {Map<number, { x: number, y: number }>} */
  const places = new Map();
  // Beside its parents, so that few edges cross.
  const wish = (/** @type {number} */ part) =>
    (parents.get(part) ?? []).reduce((sum, parent, _, all) => sum + (places.get(parent)?.y ?? 0) / all.length, 0);
  columns.forEach((column, depth) => {
    let free = 3;
    for (const part of column.sort((a, b) => wish(a) - wish(b))) {
      const y = Math.max(free, column.length === 1 ? wish(part) : 0);
      places.set(part, { x: 3 + depth * box.across, y });
      free = y + box.down;
    }
  });
  return places;
}

/** @param {Run} whole @param {Stretch[]} critical */
export function graph(whole, critical) {
  const run = { ...whole, parts: whole.parts.filter(({ node }) => node === null) };
  const places = layOut(run);
  const placeOf = (/** @type {number} */ part) => places.get(part) ?? { x: 0, y: 0 };
  const path = critical.map(nodeOf);
  const edges = run.edges.map(([parent, child]) => {
    const [from, to] = [placeOf(parent), placeOf(child)];
    const [x1, y1, y2] = [from.x + box.width, from.y + box.height / 2, to.y + box.height / 2];
    const isCritical = path.includes(parent) && path[path.indexOf(parent) + 1] === child;
    return svg("path", {
      class: `edge ${isCritical ? "critical" : ""}`,
      d: `M${x1},${y1} C${x1 + 28},${y1} ${to.x - 28},${y2} ${to.x},${y2}`,
    });
  });
  const nodes = run.parts.map((part) => {
    const { x, y } = placeOf(part.part);
    const isOwn = part.job === run.job?.job;
    const name = label(part);
    const state = part.tasks > 1 ? `${part.state} · ${count(part.done)}/${count(part.tasks)}` : part.state;
    return svg(
      "a",
      {
        href: isOwn && part.tasks === 1 ? taskLink(part, 0) : `#/job/${part.job}`,
        class: `node ${part.state} ${isOwn ? "own" : ""}`,
        "aria-label": `${name}, ${state}`,
      },
      svg("title", {}, name),
      svg("rect", {
        class: `box ${path.includes(part.part) ? "critical" : ""}`,
        x,
        y,
        width: box.width,
        height: box.height,
        rx: 7,
      }),
      svg("circle", { class: "mark", cx: x + 14, cy: y + 15, r: 4 }),
      svg("text", { class: "name", x: x + 24, y: y + 19 }, name.length > 16 ? `${name.slice(0, 15)}…` : name),
      svg("text", { x: x + 10, y: y + 37 }, state),
    );
  });
  const all = [...places.values()];
  return svg(
    "svg",
    {
      class: "graph",
      width: Math.max(...all.map(({ x }) => x)) + box.width + 3,
      height: Math.max(...all.map(({ y }) => y)) + box.height + 3,
    },
    edges,
    nodes,
  );
}
