// A run, from the rows that run_page.cc writes.
//
// A cost is a kernel's time under one call stack, and a share is one origin's part of that.
// An origin is a line, or an operator that has none.
// Whatever can be chosen has `shares`, and so every pane can tell what to highlight.

/** `sources` are the files that the command line added, by their recorded names. */
function readRun(data, sources) {
  const text = (index) => data.strings[index];
  const nodes = data.nodes.map(([kind, name, type, model, compilation, file, line], id) => ({
    id,
    kind: text(kind),
    name: text(name),
    type: text(type),
    model: text(model),
    compilation: text(compilation),
    file: text(file),
    line,
    into: [],
    outOf: [],
    shares: [],
  }));

  // A run file may have several nodes for one line. The first stands for them all.
  const lines = new Map();
  const placed = nodes.map((node) =>
    node.kind === "line" ? entry(lines, `${node.line}:${node.file}`, () => node) : node,
  );
  const files = new Map(
    sources.map((file) => [file.name, { ...file, lines: new Map(file.lines) }]),
  );
  // XLA records where a line is, but not what it says.
  for (const line of lines.values())
    line.name ||= files.get(line.file)?.lines.get(line.line)?.trim() ?? "";
  for (const [from, to, pass, isInferred] of data.steps) {
    const step = { from: placed[from], to: placed[to], pass: text(pass), isInferred };
    step.from.outOf.push(step);
    step.to.into.push(step);
  }

  const kernels = data.kernels.map(([id, role, runs, ns, minNs, maxNs, memory]) =>
    Object.assign(nodes[id], { role: text(role), runs, ns, minNs, maxNs, memory }),
  );
  const costs = new Map();
  const shares = data.shares.map(([kernel, line, op, module, ns, costId]) => {
    const origin = placed[line] ?? nodes[op];
    const share = { kernel: nodes[kernel], origin, op: nodes[op], module: text(module), ns };
    share.cost = entry(costs, costId, () => ({ shares: [] }));
    share.cost.shares.push(share);
    share.kernel.shares.push(share);
    if (origin && origin !== share.kernel) origin.shares.push(share);
    return share;
  });
  const totalNs = sum(kernels, (kernel) => kernel.ns);
  return {
    input: data.input,
    problems: data.problems,
    files,
    kernels,
    shares,
    totalNs,
    isTimed: totalNs > 0,
    lines: [...lines.values()],
    models: distinct(kernels.map((kernel) => kernel.model)),
  };
}

const kernelsOf = (shares) => distinct(shares.map((share) => share.kernel));
const costsOf = (shares) => distinct(shares.map((share) => share.cost));
const timeOf = (shares) => sum(shares, (share) => share.ns);

/** The operators from which a kernel was directly made. */
const membersOf = (kernel) =>
  kernel.into.map((step) => step.from).filter((node) => node.kind === "operator");

/** Whether `shares` hold only a part of some cost. */
const isEstimate = (shares) => shares.length < sum(costsOf(shares), (cost) => cost.shares.length);

/** "~1.28 ms", or "3 kernels" in a run with no times. */
function costOf(run, shares) {
  if (!run.isTimed) return count(kernelsOf(shares).length, "kernel");
  const ns = timeOf(shares);
  return `${ns > 0 && isEstimate(shares) ? "~" : ""}${duration(ns)}`;
}

/** What is chosen: a node, or a group in the flame graph. `pane` is where that happened. */
function selectionOf(subject, pane) {
  const shares = subject?.shares ?? [];
  const marked = new Set([subject]);
  for (const share of shares) marked.add(share.kernel).add(share.origin);
  marked.delete(undefined);
  return { subject, pane, shares, marked };
}

function markRow(row, node, selection) {
  row.classList.toggle("marked", selection.marked.has(node));
  return withAttributes(row, { "aria-selected": node === selection.subject });
}
