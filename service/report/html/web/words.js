// Numbers as people read them, in the same form as on the command line.

/** An exact tie goes to the even digit, as in printf. */
function fixed(value, decimals) {
  const below = Math.floor(value * 10 ** decimals);
  const isTie = (value * 2 ** (decimals + 1)) % 2 === 1;
  return (isTie && below % 2 === 0 ? below / 10 ** decimals : value).toFixed(decimals);
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; ++unit) value /= step;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${fixed(value, decimals)} ${units[unit]}`;
}

const duration = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const durationIfAny = (ns) => (ns > 0 ? duration(ns) : "");
const bytes = (size) => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
const amount = (value, unit = "") =>
  value > 0 ? scaled(value, 1000, ["", "k", "M", "G", "T", "P", "E"]) + unit : "";
const percent = (part, whole) => (whole > 0 ? `${fixed((100 * part) / whole, 1)}%` : "");
const number = new Intl.NumberFormat("en-US").format;
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");
const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const baseName = (file) => file.slice(file.lastIndexOf("/") + 1);
const placeOf = ({ file, line }) => `${baseName(file)}:${line}`;

/** Of a line or a function. Other origins, such as a module's path, stay whole. */
const withoutFolders = (origin) =>
  /:\d+$|\(\d+\): [^/]*$/.test(origin) ? baseName(origin) : origin;

// These two are in the order of trace::Activity.
const ACTIVITIES = ["compute", "communication", "copy", "idle"];
const PART_NAMES = ["compute", "exposed communication", "exposed copies", "idle"];

// Far longer ones make patterns that browsers refuse.
const LONGEST_QUERY = 4096;

/** The words of a search. A shortened name has "…" where some are left out. */
const wordsOf = (query) =>
  distinct(
    query
      .slice(0, LONGEST_QUERY)
      .split(/[\s…]+/)
      .filter(Boolean),
  );

/** Finds `word` in any case. The number of a line or a call must be whole: `:5` is not `:51`. */
function patternOf(word) {
  const literal = word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  return new RegExp(/:\d+$/.test(word) ? `${literal}(?!\\d)` : literal, "i");
}

/** Whether a text has every word of `query`. */
function matcher(query) {
  const patterns = wordsOf(query).map(patternOf);
  return (text) => patterns.every((pattern) => pattern.test(text));
}
