// A diff, from what diff_page.cc writes.
//
// An item of the list has a `kind`, a `name` for its address, and a `deltaNs`. It is an origin's
// "cost", a group of like changes of "fusion", or a "kernel" whose time alone changed. The last two
// have `changes`, each with kernels `before` and `after`.

const MOST_RANGES = 8;

function operatorsOf(kernel) {
  kernel.read ??= kernel.operators.map(
    ([index, name, type, file, line, code, module, inBothRuns]) => ({
      index,
      name,
      type,
      file,
      line,
      code,
      module,
      inBothRuns,
    }),
  );
  return kernel.read;
}

function costItem(row) {
  const [origin, beforeOrigin, activity, beforeNs, afterNs, isNotable, isTooSlow, ...rest] = row;
  const [cause, file, line, code, module] = rest;
  return {
    kind: "cost",
    name: `${activity}:${origin}`,
    deltaNs: afterNs - beforeNs,
    origin,
    beforeOrigin,
    activity,
    beforeNs,
    afterNs,
    isNotable,
    isTooSlow,
    cause,
    file,
    line,
    code,
    module,
  };
}

function timingItem(timing) {
  const { beforeNs, afterNs, isTooSlow } = timing;
  const deltaNs = afterNs - beforeNs;
  const sentence =
    `${timing.after.shortName} is made as before, but a run takes ${duration(afterNs)} ` +
    `in place of ${duration(beforeNs)}.`;
  const before = [{ ...timing.before, ns: beforeNs }];
  const after = [{ ...timing.after, ns: afterNs }];
  const changes = [{ kind: trendOf(deltaNs), sentence, beforeNs, afterNs, before, after }];
  return { kind: "kernel", name: timing.after.shortName, changes, deltaNs, sentence, isTooSlow };
}

function readDiff(data) {
  const groups = data.groups.map((group) => Object.assign(group, { kind: "fusion", changes: [] }));
  for (const change of data.changes) {
    const group = groups[change.group];
    group.changes.push(change);
    group.name ??= kernelsIn(change)[0].shortName;
  }
  const costs = data.costs.map(costItem);
  return {
    ...data,
    notable: costs.filter((cost) => cost.isNotable),
    quiet: costs.filter((cost) => !cost.isNotable),
    groups: groups.filter((group) => group.changes.length > 0),
    timings: data.timings.map(timingItem),
    isTimed: Boolean(data.before.hasTimes && data.after.hasTimes),
  };
}

/** The later side comes first, since that is the code that the user has now. */
const kernelsIn = (change) => [...change.after, ...change.before];

/** Of one side, since lines may have moved. */
const latestOperators = (change) =>
  (change.after.length > 0 ? change.after : change.before).flatMap(operatorsOf);

const signed = (ns) => `${ns > 0 ? "+" : ns < 0 ? "−" : ""}${duration(Math.abs(ns))}`;
const trendOf = (ns) => (ns > 0 ? "slower" : ns < 0 ? "faster" : "unknown");

/** "32,48–50,60" */
function rangesOf(numbers) {
  const ranges = [];
  for (const each of distinct(numbers).sort((a, b) => a - b)) {
    if (ranges.at(-1)?.[1] === each - 1) ranges.at(-1)[1] = each;
    else ranges.push([each, each]);
  }
  const texts = ranges.slice(0, MOST_RANGES).map((ends) => distinct(ends).join("–"));
  return texts.join(",") + (ranges.length > MOST_RANGES ? ",…" : "");
}

/** "model.py:43–46,50", or else a kernel's name. */
function subjectOf(change) {
  const files = new Map();
  for (const { file, line } of latestOperators(change))
    if (file) entry(files, file, () => []).push(line);
  const places = [...files].map(([file, lines]) => placeOf({ file, line: rangesOf(lines) }));
  return places.join(" ") || kernelsIn(change)[0].shortName;
}

/** The outermost modules of its operators: "mlp" for "mlp" and "mlp/gate". */
function modulesOf(change) {
  const paths = distinct(
    kernelsIn(change)
      .flatMap(operatorsOf)
      .map((op) => op.module),
  ).filter(Boolean);
  const all = new Set(paths);
  const isWithinAnother = (path) =>
    [...path.matchAll(/\//g)].some(({ index }) => all.has(path.slice(0, index)));
  const outermost = paths.filter((path) => !isWithinAnother(path));
  const more = outermost.length - 3;
  return outermost.slice(0, 3).join(", ") + (more > 0 ? ` and ${number(more)} more` : "");
}

/** "idle time in net.py:12", as the command says it. */
function labelOfCost({ origin, activity, file, line }) {
  const place = file && !origin.startsWith(file) ? ` at ${placeOf({ file, line })}` : "";
  const name = withoutFolders(origin) + place;
  const noun = { communication: "communication", copy: "copies", idle: "idle time" }[activity];
  if (!noun) return name || "unattributed compute";
  return name ? `${noun} in ${name}` : noun;
}

function searchText(item) {
  if (item.kind === "cost")
    return joined(labelOfCost(item), item.origin, item.cause, item.code, item.module);
  const ofOperator = (op) => joined(op.name, op.type, `${op.file}:${op.line}`, op.code, op.module);
  const ofKernel = (kernel) =>
    joined(kernel.name, kernel.role, kernel.members, operatorsOf(kernel).map(ofOperator));
  const ofCause = (cause) =>
    cause && joined(cause.kind, `${cause.file}:${cause.line}`, cause.detail);
  const ofChange = (change) =>
    joined(change.kind, ofCause(change.cause), kernelsIn(change).map(ofKernel));
  return joined(item.sentence, item.changes.map(ofChange));
}
