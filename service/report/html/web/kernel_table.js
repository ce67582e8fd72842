// The kernels, to sort and search.

/** The columns that have something to show. Numbers sort largest first. */
function kernelColumns(run) {
  const any = (has) => run.kernels.some(has);
  const ifRan = (describe) => (kernel) => (kernel.runs > 0 ? describe(kernel) : "");
  const longestNs = largest(run.kernels, (kernel) => kernel.ns);
  const mean = (kernel) => kernel.ns / Math.max(kernel.runs, 1);
  const members = (kernel) => membersOf(kernel).length;
  const numeric = (name, width, key, cell) =>
    any(key) && { name, width, key, cell, isNumber: true };
  const memory = (kernel) => kernel.memory;
  const runs = (kernel) => kernel.runs;
  const hasRepeats = any((kernel) => kernel.runs > 1);
  const timeCell = ifRan((kernel) => [
    el("span.share.muted", percent(kernel.ns, run.totalNs)),
    meter(kernel.ns / longestNs),
    el("b", duration(kernel.ns)),
  ]);
  return [
    {
      name: "Kernel",
      width: 170,
      key: (kernel) => kernel.name,
      cell: (kernel) => [clipped("code", kernel.name), el("span.muted.clip.type", kernel.type)],
    },
    numeric("Time", 170, (kernel) => kernel.ns, timeCell),
    run.models.length > 1 && {
      name: "Model",
      width: 110,
      key: (kernel) => kernel.model,
      cell: (kernel) => clipped("span", kernel.model),
    },
    {
      name: "Role",
      width: 84,
      key: (kernel) => kernel.role,
      cell: (kernel) => badge(kernel.role),
    },
    numeric("Ops", 50, members, (kernel) => members(kernel) > 0 && number(members(kernel))),
    numeric("Memory", 82, memory, (kernel) => kernel.memory > 0 && bytes(kernel.memory)),
    hasRepeats && numeric("Runs", 60, runs, (kernel) => number(kernel.runs)),
    hasRepeats &&
      numeric(
        "Mean",
        72,
        mean,
        ifRan((kernel) => duration(mean(kernel))),
      ),
  ].filter(Boolean);
}

function kernelSearchText(kernel) {
  const origins = kernel.shares.flatMap(({ origin, op, module }) => [
    origin?.kind === "line" && `${origin.file}:${origin.line} ${origin.name}`,
    op?.name,
    module,
  ]);
  const members = membersOf(kernel).flatMap((member) => [member.name, member.type]);
  return joined(
    kernel.name,
    kernel.type,
    kernel.role,
    kernel.model,
    members,
    origins,
  ).toLowerCase();
}

class KernelTable {
  constructor(run, choose) {
    this.run = run;
    this.selection = selectionOf();
    this.columns = kernelColumns(run);
    for (const column of this.columns) {
      const sort = button("", () => this.sortBy(column), column.name);
      column.heading = withAttributes(this.cellOf(column, sort), { role: "columnheader" });
    }
    const header = el(
      "div.header",
      this.columns.map((column) => column.heading),
    );
    // The first column takes the room that is left.
    const [first, ...others] = this.columns.map((column) => `${column.width}px`);
    const { style } = byId("kernels");
    style.setProperty("--columns", `minmax(${first}, 1fr) ${others.join(" ")}`);
    style.setProperty("--least-width", `${sum(this.columns, (column) => column.width) + 12}px`);
    this.list = new VirtualList(byId("kernels"), {
      rowHeight: 26,
      header: withAttributes(header, { role: "row", "aria-rowindex": 1 }),
      render: (kernel) => this.render(kernel),
      onChoose: (kernel) => choose(kernel, this),
      emptyText: run.kernels.length > 0 ? "No kernel matches." : "The input has no kernels.",
    });
    bindSearch(this.list, () => this.filter());
    byId("only-marked").addEventListener("change", () => this.filter());
    const named = (name) => this.columns.find((column) => column.name === name);
    this.sortBy(named("Time") ?? named("Ops") ?? named("Kernel"));
  }

  show(selection) {
    this.selection = selection;
    if (selection.pane === this) return;
    // What was chosen elsewhere must not hide behind a search.
    const isMarked = (kernel) => selection.marked.has(kernel);
    if (selection.shares.length > 0 && !this.list.items.some(isMarked)) byId("search").value = "";
    this.filter();
    this.list.reveal(isMarked);
  }

  sortBy(column) {
    this.isDescending = column === this.sortColumn ? !this.isDescending : column.isNumber;
    this.sortColumn?.heading.removeAttribute("aria-sort");
    this.sortColumn = column;
    column.heading.setAttribute("aria-sort", this.isDescending ? "descending" : "ascending");
    const compare = column.isNumber
      ? (a, b) => a - b
      : new Intl.Collator("en", { numeric: true }).compare;
    const sign = this.isDescending ? -1 : 1;
    this.sorted = this.run.kernels
      .map((kernel) => ({ kernel, key: column.key(kernel) }))
      .sort((a, b) => sign * compare(a.key, b.key))
      .map(({ kernel }) => kernel);
    this.filter();
  }

  filter() {
    const query = byId("search").value;
    const matches = matcher(query);
    const { marked, subject } = this.selection;
    let kernels = this.sorted;
    if (byId("only-marked").checked && subject)
      kernels = kernels.filter((kernel) => marked.has(kernel));
    if (query) {
      for (const kernel of kernels) kernel.searchText ??= kernelSearchText(kernel);
      kernels = kernels.filter((kernel) => matches(kernel.searchText));
    }
    if (kernels !== this.list.items) this.list.setItems(kernels);
    const all = this.run.kernels.length;
    const time = this.run.isTimed && duration(sum(kernels, (kernel) => kernel.ns));
    const part = joined(`${number(kernels.length)} of ${number(all)}`, time);
    fill(byId("kernel-status"), [kernels.length < all ? part : number(all)]);
  }

  cellOf(column, content) {
    return withAttributes(el(column.isNumber ? "div.cell.numeric" : "div.cell", content), {
      role: "gridcell",
    });
  }

  render(kernel) {
    const cells = this.columns.map((column) => this.cellOf(column, column.cell(kernel)));
    return markRow(el("div", cells), kernel, this.selection);
  }
}
