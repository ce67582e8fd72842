// What the user wrote, with its cost in the margin: source lines, and operators that have none.

/** The rows of one file. `found` is what the command line added of it, if anything. */
function fileRows(name, lines, found) {
  const rows = new Map([...(found?.lines ?? [])].map(([line, text]) => [line, { line, text }]));
  for (const node of lines)
    entry(rows, node.line, () => ({ line: node.line, text: node.name })).node = node;
  const hasText = [...rows.values()].some((row) => row.text);
  const remark = found?.hasChanged
    ? "changed since it was compiled; this is what was recorded"
    : !hasText && "for the text, export with --source-root";
  const sorted = [...rows.values()].sort((a, b) => a.line - b.line);
  const follows = (row, i) => i === 0 || !found?.lines.size || sorted[i - 1].line + 1 === row.line;
  const withGaps = sorted.flatMap((row, i) =>
    follows(row, i) ? row : [{ line: "⋮", text: "" }, row],
  );
  return [{ heading: name, remark }, ...withGaps];
}

function sourceRows(run) {
  const files = new Map();
  for (const line of run.lines) entry(files, line.file, () => []).push(line);
  const weigh = (lines) => sum(lines, (line) => timeOf(line.shares));
  return [...files]
    .map(([name, lines]) => ({
      ns: weigh(lines),
      rows: fileRows(name, lines, run.files.get(name)),
    }))
    .sort((a, b) => b.ns - a.ns)
    .flatMap((file) => file.rows);
}

function operatorRows(run) {
  const modules = new Map();
  for (const share of run.shares) {
    const { origin, module, kernel, ns } = share;
    if (!origin || origin.kind === "line") continue;
    const heading = joined(run.models.length > 1 && kernel.model, module || "(top level)");
    const group = entry(modules, heading, () => ({ heading, ns: 0, operators: new Map() }));
    group.ns += ns;
    // Many modules call one eager operator, and each row has only its own module's part.
    entry(group.operators, origin, () => []).push(share);
  }
  const remark = run.lines.length > 0 && "operators with no source line";
  return [...modules.values()]
    .sort((a, b) => b.ns - a.ns)
    .flatMap(({ heading, operators }) => [
      { heading, remark },
      ...[...operators].map(([node, shares]) => ({ node, shares })),
    ]);
}

class SourcePane {
  constructor(run, choose) {
    this.run = run;
    this.selection = selectionOf();
    const rows = [...sourceRows(run), ...operatorRows(run)];
    this.longestNs = largest(rows, (row) => timeOf(row.shares ?? row.node?.shares ?? []));
    this.list = new VirtualList(byId("source"), {
      rowHeight: 22,
      render: (row) => this.render(row),
      canChoose: (row) => row.node !== undefined,
      onChoose: (row) => choose(row.node, this),
      emptyText: "The input does not say what its kernels were made from.",
    });
    this.list.setItems(rows);

    const hasLines = run.lines.length > 0;
    const unattributedNs = timeOf(run.shares.filter((share) => !share.origin));
    fill(byId("source-title"), [hasLines ? "Source" : "Operators"]);
    fill(byId("source-status"), [
      joined(
        hasLines ? count(run.lines.length, "line") : "no source lines were recorded",
        unattributedNs > 0 && `${duration(unattributedNs)} is unattributed`,
      ),
    ]);
    byId("estimates").hidden = !run.shares.some(({ ns, cost }) => ns > 0 && cost.shares.length > 1);
  }

  show(selection) {
    this.selection = selection;
    const isListed = this.list.items.some((row) => row.node && row.node === selection.subject);
    if (selection.pane === this) return;
    this.list.reveal(({ node }) =>
      isListed ? node === selection.subject : selection.marked.has(node),
    );
  }

  render({ heading, remark, line, text, node, shares = node?.shares ?? [] }) {
    if (heading !== undefined)
      return el("div.file", clipped("b", heading), remark && clipped("span.muted", remark));
    const margin = [
      el("span.cost", shares.length > 0 && costOf(this.run, shares)),
      this.run.isTimed && meter(timeOf(shares) / this.longestNs),
    ];
    const statement = node?.outOf.find((step) => step.to.kind === "statement")?.to;
    const content =
      line === undefined
        ? [
            clipped("code.name", node.name),
            el("span.muted.clip", node.type !== node.name && node.type),
          ]
        : [el("span.number", String(line)), highlighted(text)];
    const flag = statement && badge("statement", statement.type || "statement");
    const row = el(node ? "div.origin" : "div.context", margin, content, flag);
    return node ? markRow(row, node, this.selection) : row;
  }
}
