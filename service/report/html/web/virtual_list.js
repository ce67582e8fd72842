// A scrolling list of any length, of which only the rows in view exist.

class VirtualList {
  static SPARE_ROWS = 6;

  /**
   * `render(item)` makes a row, and `onChoose(item, gesture)` hears of clicks and arrow keys, which
   * pass over items that `canChoose` refuses. `header` stays at the top.
   */
  constructor(element, { rowHeight, render, onChoose, canChoose, header }) {
    Object.assign(this, { element, rowHeight, render, onChoose, canChoose, header });
    this.items = [];
    this.cursor = -1;
    this.body = withAttributes(el("div.rows"), { role: header ? "rowgroup" : "none" });
    element.classList.add("list");
    element.style.setProperty("--row-height", `${rowHeight}px`);
    fill(element, [header, this.body]);
    element.addEventListener("scroll", () => this.follow());
    element.addEventListener("keydown", (event) => this.onKey(event));
    new ResizeObserver(() => this.follow()).observe(element);
    this.body.addEventListener("click", (event) => {
      const index = Number(event.target.closest("[data-index]")?.dataset.index ?? -1);
      const isSelectingText = !getSelection().isCollapsed;
      if (index >= 0 && !isSelectingText && canChoose(this.items[index])) this.chooseFrom(index, 1);
    });
  }

  get viewHeight() {
    return this.element.clientHeight - (this.header?.offsetHeight ?? 0);
  }

  /** The caller then draws or reveals. */
  setItems(items, emptyText) {
    this.emptyText = emptyText;
    if (items === this.items) return;
    this.cursor = items.indexOf(this.items[this.cursor]);
    this.items = items;
    this.body.style.height = items.length > 0 ? `${items.length * this.rowHeight}px` : "";
    if (this.header) this.element.setAttribute("aria-rowcount", items.length + 1);
    this.element.scrollTop = 0;
  }

  /** Puts the cursor on the first item that `isWanted`, and scrolls to it if it is out of view. */
  reveal(isWanted) {
    const index = this.items.findIndex((item) => this.canChoose(item) && isWanted(item));
    this.cursor = index;
    if (index >= 0) {
      const top = index * this.rowHeight - this.element.scrollTop;
      if (top < 0 || top + this.rowHeight > this.viewHeight)
        this.element.scrollTop =
          (index - Math.floor(this.viewHeight / this.rowHeight / 3)) * this.rowHeight;
    }
    this.draw();
  }

  /** Chooses the first item that allows it, from `start` in the direction of `step`. */
  chooseFrom(start, step, gesture = null) {
    let index = Math.max(0, Math.min(start, this.items.length - 1));
    while (index in this.items && !this.canChoose(this.items[index])) index += step;
    if (!(index in this.items)) return false;
    this.cursor = index;
    const top = index * this.rowHeight;
    const lowest = top + this.rowHeight - this.viewHeight;
    this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, lowest));
    this.onChoose(this.items[index], gesture);
    this.draw();
    return true;
  }

  onKey(event) {
    if (event.target !== this.element || hasModifier(event)) return;
    const page = Math.max(1, Math.floor(this.viewHeight / this.rowHeight) - 1);
    const [start, step] =
      {
        ArrowDown: [this.cursor + 1, 1],
        ArrowUp: [this.cursor - 1, -1],
        PageDown: [this.cursor + page, 1],
        PageUp: [this.cursor - page, -1],
        Home: [0, 1],
        End: [Infinity, -1],
        Enter: [this.cursor, 1],
      }[event.key] ?? [];
    if (!step) return;
    event.preventDefault();
    if (!this.chooseFrom(start, step, this)) this.chooseFrom(start, -step, this);
  }

  /** The first row to draw, and the end of them. */
  get span() {
    const { element, rowHeight } = this;
    const first = Math.max(0, Math.floor(element.scrollTop / rowHeight) - VirtualList.SPARE_ROWS);
    return [
      first,
      first + Math.ceil(element.clientHeight / rowHeight) + 2 * VirtualList.SPARE_ROWS,
    ];
  }

  /** Replacing a row that is being pressed would lose the click. */
  follow() {
    if (String(this.span) !== String(this.drawnSpan)) this.draw();
  }

  draw() {
    const { element, items } = this;
    this.drawnSpan = this.span;
    const [first, end] = this.drawnSpan;
    element.removeAttribute("aria-activedescendant");
    const rows = items.slice(first, end).map((item, i) => this.rowOf(item, first + i));
    fill(this.body, items.length > 0 ? rows : [this.emptyRow()]);
  }

  emptyRow() {
    const role = this.header ? "gridcell" : "option";
    const text = withAttributes(el("p.empty", this.emptyText), { role, "aria-disabled": true });
    return this.header ? withAttributes(el("div", text), { role: "row" }) : text;
  }

  rowOf(item, index) {
    const row = this.render(item);
    row.classList.add("row");
    row.dataset.index = index;
    row.style.top = `${index * this.rowHeight}px`;
    if (this.header) withAttributes(row, { role: "row", "aria-rowindex": index + 2 });
    else withAttributes(row, { role: "option", "aria-disabled": !this.canChoose(item) });
    if (index === this.cursor) {
      row.id = `${this.element.id}-cursor`;
      this.element.setAttribute("aria-activedescendant", row.id);
    }
    return row;
  }
}
