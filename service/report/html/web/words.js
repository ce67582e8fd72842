// Numbers as people read them, in the same form as on the command line.

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; ++unit) value /= step;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

const duration = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const bytes = (size) => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
const percent = (part, whole) => (whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : "");
const number = new Intl.NumberFormat("en-US").format;
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");
const placeOf = ({ file, line }) => `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;

/** Whether `text`, which is in lower case, has every word of `query`. */
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}
