// A table of things of any length, which sorts by any column. The address keeps its order.
//
// A column is { name, width, key(id), cell(id), isNumber }. One that `isMain` takes the room that
// is left. An item is a thing's id, or any other row, such as a heading.

const ROW_HEIGHT = 24;
const CODE_CHARACTER_PX = 7.3;

const longestOf = (ids, lengthOf) => largest(ids, lengthOf) * CODE_CHARACTER_PX + 16;

/** The columns for cost and rates, by name. One that nothing would fill is left out. */
function figureColumns(view, kind) {
  const groups = view.groupsOf(kind);
  const weights = view.weightsOf(kind);
  const heaviest = weights.reduce((a, b) => Math.max(a, b), 0);
  const figuresOf = cached((id) => view.figuresOf(groups.of(id)));
  const { isTimed } = view.run;
  const timeCell = (id) => [meter(weights[id] / heaviest), el("b", view.costOf(figuresOf(id)))];
  const ifAny = (cell) => (id) =>
    groups.has(id) && (!isTimed || figuresOf(id).runs > 0) && cell(id);
  const column = (name, width, key, cell) => ({
    name,
    width,
    key,
    cell: ifAny(cell),
    isNumber: true,
  });
  const { flops, bytes, boundedNs } = view.total;
  const isKnown = { flopsRate: flops > 0, bytesRate: bytes > 0, peakShare: boundedNs > 0 };
  const rate = ([name, member, text]) =>
    isKnown[member] &&
    column(
      name,
      member === "peakShare" ? 100 : 62,
      (id) => figuresOf(id)[member],
      (id) => text(figuresOf(id)),
    );
  const [flopsRate, bytesRate, peak] = RATES.map(rate);
  const weight = (id) => weights[id];
  return {
    figuresOf,
    column,
    cost: isTimed
      ? column("Time", 80, weight, timeCell)
      : column(
          "Kernels",
          92,
          (id) => figuresOf(id).kernelCount,
          (id) => view.costOf(figuresOf(id)),
        ),
    share: isTimed && column("Share", 54, weight, (id) => percent(weights[id], view.total.ns)),
    rates: [peak, flopsRate, bytesRate],
  };
}

const cellOf = (style, content) =>
  withAttributes(el(`div.cell.${style}`, content), { role: "gridcell" });

class SortedTable {
  /** `renderOther(item)` gives the cells of a row that is no thing. */
  constructor(id, address, { onChoose, renderOther }) {
    Object.assign(this, { address, renderOther, element: byId(id), param: `sort-${id}` });
    this.header = withAttributes(el("div.header"), { role: "row", "aria-rowindex": 1 });
    this.list = new VirtualList(this.element, {
      rowHeight: ROW_HEIGHT,
      header: this.header,
      render: (item) => this.render(item),
      canChoose: (item) => typeof item === "number",
      onChoose: (item, gesture) => onChoose({ kind: this.kind, id: item }, gesture),
    });
    this.sorted = cached((ids, column, isReversed) => {
      const keys = ids.map(column.key);
      const compare = column.isNumber
        ? (a, b) => b - a
        : new Intl.Collator("en", { numeric: true }).compare;
      const sign = isReversed ? -1 : 1;
      const order = indices(ids.length).sort((a, b) => sign * compare(keys[a], keys[b]));
      return order.map((index) => ids[index]);
    });
  }

  /** The main column is as wide as its `width` asks, up to nearly half of the table. */
  setColumns(kind, columns, usual) {
    Object.assign(this, { kind, usual, columns: columns.filter(Boolean) });
    for (const column of this.columns) {
      const sort = button("", () => this.sortBy(column), column.name);
      column.heading = withAttributes(cellOf(column.isNumber ? "numeric" : "", sort), {
        role: "columnheader",
      });
    }
    fill(
      this.header,
      this.columns.map((column) => column.heading),
    );
    const least = ({ isMain, width }) => (isMain ? `min(${width}px, 44cqw)` : `${width}px`);
    const track = (column) => (column.isMain ? `minmax(${least(column)}, 1fr)` : least(column));
    this.element.style.setProperty("--columns", this.columns.map(track).join(" "));
    this.element.style.setProperty(
      "--least-width",
      `calc(${this.columns.map(least).join(" + ")} + 8px)`,
    );
  }

  /** Reads the order from the address. */
  readOrder() {
    const wanted = this.address.get(this.param);
    const named = this.columns.find(({ name }) => name.toLowerCase() === wanted.replace(/^-/, ""));
    this.column = named ?? this.usual;
    this.isReversed = Boolean(named) && wanted.startsWith("-");
    for (const { heading } of this.columns) heading.removeAttribute("aria-sort");
    const isDescending = Boolean(this.column.isNumber) !== this.isReversed;
    this.column.heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
  }

  sortBy(column) {
    const sign = column === this.column && !this.isReversed ? "-" : "";
    this.address.go({ [this.param]: sign + column.name.toLowerCase() });
  }

  sort(ids) {
    return this.sorted(ids, this.column, this.isReversed);
  }

  /** Scrolls to what is chosen, unless that was done here and the rows have stayed. */
  show(items, emptyText, selection, isChooser) {
    const isNew = items !== this.list.items;
    if (!isNew && selection === this.selection) return;
    this.selection = selection;
    this.list.setItems(items, emptyText);
    const { subject } = selection;
    if (isChooser && !isNew) this.list.draw();
    else if (subject?.kind === this.kind) this.list.reveal((id) => id === subject.id);
    else this.list.reveal((id) => subject && selection.has(this.kind, id));
  }

  render(item) {
    if (typeof item !== "number") return this.renderOther(item);
    const { kind, selection } = this;
    const cell = (column) => cellOf(column.isNumber ? "numeric" : "", column.cell(item));
    const cells = this.columns.map(cell);
    // A name runs on over empty cells.
    const last = cells.findLastIndex((each) => each.hasChildNodes());
    if (this.columns[last].isMain) {
      cells[last].style.gridColumn = `${last + 1} / -1`;
      for (const each of cells.slice(last + 1)) each.hidden = true;
    }
    const row = el(selection.has(kind, item) ? "div.marked" : "div", cells);
    return withAttributes(row, { "aria-selected": isSame(selection.subject, { kind, id: item }) });
  }
}
