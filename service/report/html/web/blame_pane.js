// What the user wrote, with its cost in the margin, as `blame --by` has it.

class BlamePane {
  constructor(run, address, choose) {
    Object.assign(this, { run, address });
    this.kinds = ORIGIN_KINDS.filter((kind) => run.tables[kind].count > 0);
    this.table = new SortedTable("blame", address, {
      onChoose: (thing, gesture) => choose(thing, this, gesture),
      renderOther: (row) => this.otherRow(row),
    });
    const options = this.kinds.map((kind) => [kind, run.nounOf(kind)]);
    bindSelect("by", options, (by) => address.go({ by }));
    this.setUp = cached((view, kind) => this.setColumns(view, kind));
    this.sectionsOf = cached(sourceSections);
    this.inSourceOrder = cached(sourceRows);
    this.filtered = cached((ids, search, kind) =>
      search ? ids.filter((id) => search.found[kind][id]) : ids,
    );
  }

  /** Lines, unless they explain little of the run, as in the summary. */
  get usualKind() {
    const { by } = this.run.scopes[0].summary ?? {};
    const isUseful = (kind) =>
      kind === by && this.run.isTimed && !this.run.tables.line.name.includes(0);
    return this.kinds.find(isUseful) ?? this.kinds[0] ?? "operator";
  }

  setColumns(view, kind) {
    const { run } = this;
    const { strings } = run;
    const table = run.tables[kind];
    const isSource = run.nounOf(kind) === "line";
    const { cost, share, rates } = figureColumns(view, kind);
    const groups = view.groupsOf(kind);
    // A graph break has no cost, but is wanted beside those that do.
    this.ids = rowsThat(table.count, (id) => groups.has(id) || table.statement[id] !== NO_ROW);
    const main = {
      name: capitalized(run.nounOf(kind)),
      isMain: true,
      width: isSource ? 800 : longestOf(this.ids, (id) => strings[table.name[id]].length),
      key: (id) => run.nameOf({ kind, id }),
      cell: (id) => (kind === "line" ? this.lineCell(id) : this.nameCell(kind, id)),
    };
    this.table.setColumns(kind, [cost, !isSource && share, main, ...rates], isSource ? main : cost);
    this.sourceColumn = isSource && main;

    const weights = view.weightsOf(kind);
    const unattributedNs = run.isTimed && view.total.ns - weights.reduce((a, b) => a + b, 0);
    this.status = joined(
      count(this.ids.filter((id) => groups.has(id)).length, run.nounOf(kind)),
      kind === "module" && "each without those within it",
      unattributedNs > 0 && `${duration(unattributedNs)} is unattributed`,
    );
    const { costs, shares } = run;
    const isPart = (each) => view.ns[each] > 0 && costs.shareCount[shares.cost[each]] > 1;
    byId("estimates").hidden = !view.shares.some(isPart);
  }

  show({ view, selection, chooser, searchIn }) {
    const { table } = this;
    const kind = this.kinds.find((each) => each === this.address.get("by")) ?? this.usualKind;
    const search = searchIn("blame");
    byId("by").value = kind;
    this.setUp(view, kind);
    table.readOrder();
    this.isInSourceOrder = table.column === this.sourceColumn && !table.isReversed;
    const rows = this.isInSourceOrder
      ? this.inSourceOrder(this.sectionsOf(view), search)
      : this.filtered(table.sort(this.ids), search, kind);
    const isNew = rows !== table.list.items;
    const why =
      this.kinds.length > 0
        ? "Nothing under these filters."
        : "The input does not say what its kernels were made from.";
    table.show(rows, search ? "Nothing matches." : why, selection, chooser === this);
    if (isNew && !selection.subject && !search && this.isInSourceOrder) this.revealCostliest(view);
    const found = search && rows.filter((row) => !row.heading).length;
    fill(byId("blame-status"), [search ? `${number(found)} found` : this.status]);
  }

  revealCostliest(view) {
    const weights = view.weightsOf("line");
    const heaviest = weights.reduce((a, b) => Math.max(a, b), 0);
    this.table.list.reveal((id) => weights[id] === heaviest);
  }

  nameCell(kind, id) {
    const { run } = this;
    const { model, node, file, line } = run.tables[kind];
    const name = run.nameOf({ kind, id });
    const type = node[id] !== NO_ROW && run.nodeOf(node[id]).type;
    const place =
      kind === "operator" && file[id] && placeOf({ file: run.strings[file[id]], line: line[id] });
    const more = joined(
      type !== name && type,
      place,
      run.models.length > 1 && run.strings[model[id]],
    );
    return [clipped("code", name), more && clipped("span.muted.rest", more)];
  }

  lineCell(id) {
    const { run } = this;
    const { file, line, code, statement } = run.lineOf(id);
    if (run.isFunction(id)) {
      const name = run.nameOf({ kind: "line", id });
      const short = withoutFolders(name);
      return [clipped("code", short), clipped("span.muted.rest", name.slice(0, -short.length))];
    }
    const flag = statement && badge("statement", statement.type || "statement");
    if (!this.isInSourceOrder)
      return [el("span.place", placeOf({ file, line })), highlighted(code), flag];
    const text = run.files.get(file)?.lines.get(line) ?? code;
    return [el("span.number", String(line)), highlighted(text), flag];
  }

  otherRow({ heading, remark, line, text }) {
    if (heading !== undefined)
      return el(
        "div.file",
        cellOf("", [clipped("b", heading), remark && clipped("span.muted.rest", remark)]),
      );
    const code = [el("span.number", String(line)), clipped("code.muted", text)];
    return el("div.context", cellOf("", ""), cellOf("", code));
  }
}
