// When and where a graph's tasks ran or are to run, and which of them decide its end.

/** The parts, but for nodes that only start others. Those take their node's name. @param {Run} run @returns {Part[]} */
export function workOf({ parts }) {
  const starters = new Set(parts.map(({ node }) => node));
  const nameOf = (/** @type {Part} */ part) => parts.find((node) => node.part === part.node)?.name ?? part.name;
  return parts.filter(({ part }) => !starters.has(part)).map((part) => ({ ...part, name: nameOf(part) }));
}

/** Its place in the graph. @param {Stretch} one @returns {number} */
export function nodeOf({ part }) {
  return part.node ?? part.part;
}

/** @param {Run} run @returns {Stretch[]} */
export function stretchesOf(run) {
  const parts = new Map(workOf(run).map((part) => [part.part, part]));
  /** @type {Stretch[]} */
  const all = [];
  /** @param {number} id @param {number} position @param {string | null} host @param {string | null} from @param {string | null} to @param {string} state */
  const add = (id, position, host, from, to, state, isPlan = false) => {
    const part = parts.get(id);
    if (part && host && from && to)
      all.push({ part, position, host, from: Date.parse(from), to: Date.parse(to), state, isPlan });
  };
  for (const { part, position, host, started_at, ended_at, cause } of run.attempts) {
    const state =
      cause === "success" ? "done" : ["preempted", "canceled", "lost", "outrun"].includes(cause) ? "stopped" : "failed";
    add(part, position, host, started_at, ended_at, state);
  }
  for (const range of run.ranges) {
    const most = Math.min(range.end_position, range.first_position + 512);
    for (let position = range.first_position; range.host && position < most; position++) {
      add(range.part, position, range.host, range.started_at, run.now, range.state);
    }
    if (range.state !== "canceled") {
      add(
        range.part,
        range.first_position,
        range.planned_host,
        range.planned_start,
        range.planned_finish,
        range.state,
        true,
      );
    }
  }
  return all;
}

/**
 * From the task that ends last, back through the parent that ended last. The plan stands in for what has not ended.
 * @param {Stretch[]} stretches @param {[number, number][]} edges @returns {Stretch[]} in the order of time
 */
export function criticalPath(stretches, edges) {
  /** @type {Map<number, Stretch>} */
  const last = new Map();
  for (const one of stretches) {
    const isOver = one.isPlan && ["done", "failed"].includes(one.state);
    if (!isOver && one.to >= (last.get(nodeOf(one))?.to ?? 0)) last.set(nodeOf(one), one);
  }
  /** @type {Stretch[]} */
  const path = [];
  for (let candidates = [...last.values()]; candidates.length && path.length < last.size;) {
    const latest = candidates.reduce((a, b) => (b.to > a.to ? b : a));
    path.unshift(latest);
    candidates = edges.flatMap(([parent, child]) => (child === nodeOf(latest) ? (last.get(parent) ?? []) : []));
  }
  return path;
}

/** Puts stretches that overlap on lanes of their own. @param {Stretch[]} stretches @returns {Stretch[][]} */
export function lanesOf(stretches) {
  const [mostLanes, slackMs] = [64, 3];
  /** @type {Stretch[][]} */
  const lanes = [];
  for (const [n, one] of [...stretches].sort((a, b) => a.from - b.from).entries()) {
    const free = lanes.find((lane) => lane[lane.length - 1].to <= one.from + slackMs + (one.to - one.from) / 50);
    if (free || lanes.length === mostLanes) (free ?? lanes[n % mostLanes]).push(one);
    else lanes.push([one]);
  }
  return lanes;
}
