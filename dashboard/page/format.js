// Numbers, times and names in words.

/** @param {number | null} n @returns {string} */
export function count(n) {
  return n === null ? "–" : n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });
}

/** @param {number} n @param {string} noun @returns {string} */
export function counted(n, noun) {
  return `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number | null} seconds @returns {string} */
export function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds < 0.9995) return `${count(Math.max(seconds, 0) * 1000)} ms`;
  if (seconds < 59.5) return `${count(seconds)} s`;
  const whole = Math.round(seconds);
  const [large, small, names] =
    whole < 3600 ? [60, 1, ["min", "s"]] : whole < 86400 ? [3600, 60, ["h", "min"]] : [86400, 3600, ["d", "h"]];
  const rest = Math.floor((whole % large) / small);
  return `${Math.floor(whole / large)} ${names[0]}${rest ? ` ${rest} ${names[1]}` : ""}`;
}

/** @param {number | null} bytes @returns {string} */
export function size(bytes) {
  if (bytes === null) return "–";
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${count(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {string} from @param {string} to @returns {number} */
export function secondsBetween(from, to) {
  return (Date.parse(to) - Date.parse(from)) / 1000;
}

/** With its day, unless that is today. @param {string | null} moment @returns {string} */
export function time(moment) {
  if (!moment) return "–";
  const date = new Date(moment);
  const day =
    date.toDateString() === new Date().toDateString()
      ? ""
      : `${date.toLocaleDateString("en", { month: "short", day: "numeric" })}, `;
  return day + date.toLocaleTimeString("en-GB");
}

/** @param {Named} job @returns {string} */
export function label(job) {
  return job.name ?? job.command?.replace(/^\S*\//, "").slice(0, 80) ?? `job ${job.job}`;
}

/** As the command selects it. @param {Part} part @param {number} position @returns {string} */
export function taskId(part, position) {
  return part.kind === "process" && part.job === part.part && part.first_index === 0
    ? String(part.job)
    : `${part.job}.${part.first_index + position * part.index_step}`;
}

/** @param {Ending} ending @returns {string} */
export function cause(ending) {
  if (ending.cause === "exit_code" && ending.exit_code) return `exit code ${ending.exit_code}`;
  return ending.cause === "signal" && ending.signal ? `signal ${ending.signal}` : ending.cause.replaceAll("_", " ");
}

/** @param {Job} job @param {string} now @returns {string} */
export function finish(job, now) {
  if (job.ended_at) return `took ${duration(secondsBetween(job.submitted_at, job.ended_at))}`;
  if (!job.expected_end) return "–";
  const left = secondsBetween(now, job.expected_end);
  return left < 1 ? "any moment" : `in ${duration(Math.ceil(left))}`;
}

/** As a terminal would leave it: no colour codes, and of a line that was redrawn, its last form. @param {string} output @returns {string} */
export function asSeen(output) {
  // eslint-disable-next-line no-control-regex
  const plain = output.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "");
  return plain
    .split("\n")
    .map((line) => line.split("\r").filter(Boolean).pop() ?? "")
    .join("\n");
}
