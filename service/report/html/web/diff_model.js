// A diff, from what diff_page.cc writes.
//
// An item of the list is a group of like changes, or one kernel whose time changed. Both have
// `changes`, each with kernels `before` and `after`.

function readOperator([index, name, type, file, line, code, module, inBothRuns]) {
  return { index, name, type, file, line, code, module, inBothRuns };
}

function timingItem(timing) {
  const { beforeNs, afterNs, isTooSlow } = timing;
  const kind = afterNs > beforeNs ? "slower" : "faster";
  const sentence =
    `${timing.after.name} is made as before, but a run takes ${duration(afterNs)} ` +
    `in place of ${duration(beforeNs)}.`;
  const before = [{ ...timing.before, ns: beforeNs }];
  const after = [{ ...timing.after, ns: afterNs }];
  const change = { kind, sentence, beforeNs, afterNs, before, after, isTiming: true };
  return { changes: [change], changeCount: 1, deltaNs: afterNs - beforeNs, sentence, isTooSlow };
}

function readDiff(data) {
  const groups = data.groups.map((group) => ({ ...group, changes: [] }));
  for (const change of data.changes) groups[change.group]?.changes.push(change);
  const timings = data.timings.map(timingItem);
  for (const change of [...data.changes, ...timings.map((item) => item.changes[0])]) {
    for (const kernel of kernelsIn(change)) kernel.operators = kernel.operators.map(readOperator);
  }
  return {
    ...data,
    groups: groups.filter((group) => group.changes.length > 0),
    timings,
    isTimed: Boolean(data.before.hasTimes && data.after.hasTimes),
  };
}

/** The later side comes first, since that is the code that the user has now. */
const kernelsIn = (change) => [...change.after, ...change.before];

const signed = (ns) => `${ns > 0 ? "+" : ns < 0 ? "−" : ""}${duration(Math.abs(ns))}`;
const trendOf = (ns) => (ns > 0 ? "slower" : ns < 0 ? "faster" : "unknown");

/** "model.py:43–46", or else a kernel's name. */
function subjectOf(change) {
  const kernels = kernelsIn(change);
  const side = change.after.length > 0 ? change.after : change.before;
  const placed = side.flatMap((kernel) => kernel.operators).filter((op) => op.file);
  if (placed.length === 0) return kernels[0]?.name ?? "";
  const { file } = placed[0];
  const lines = placed
    .filter((op) => op.file === file)
    .map((op) => op.line)
    .sort((a, b) => a - b);
  return placeOf({ file, line: distinct([lines[0], lines.at(-1)]).join("–") });
}

function searchText(item) {
  const ofOperator = (op) => joined(op.name, op.type, `${op.file}:${op.line}`, op.code, op.module);
  const ofKernel = (kernel) =>
    joined(kernel.name, kernel.role, kernel.members, kernel.operators.map(ofOperator));
  const ofChange = (change) => joined(change.kind, kernelsIn(change).map(ofKernel));
  return joined(item.sentence, item.changes.map(ofChange)).toLowerCase();
}
