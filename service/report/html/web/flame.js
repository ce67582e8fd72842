// The flame graph. Narrow neighbours are drawn as one, so a large run makes no more elements.
//
// A zoom is { frame, from, to }: the frame is as wide as the graph, and those of its children are
// drawn. The address has them as `zoom` and `span`.

const FRAME_HEIGHT = 24;

const ruler = el("canvas").getContext("2d");
ruler.font = "12px system-ui, sans-serif"; // As in flame.css.

/** With its padding. */
const textWidth = (text) => ruler.measureText(text.slice(0, 500)).width + 10;

class Flame {
  constructor(run, address, choose) {
    Object.assign(this, { run, address, choose, element: byId("flame"), drawn: new Map() });
    this.rootOf = cached((view) => new Frame(view, view.shares));
    this.frameAt = cached((root, path) => root.descend(JSON.parse(path)));
    this.canvas = withAttributes(el("div.frames"), { role: "none" });
    this.element.append(this.canvas);
    byId("zoom-out").addEventListener("click", () => {
      this.element.focus();
      address.go({ zoom: [], span: "" });
    });
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.element.addEventListener("mouseleave", () => this.describe(null));
    // Drawing can change the height, which an observer must not do at once.
    const follow = () => this.canvas.clientWidth !== this.width && this.draw();
    new ResizeObserver(() => requestAnimationFrame(follow)).observe(this.element);
  }

  show({ view, selection, chooser }) {
    const root = this.rootOf(view);
    const frame = this.frameAt(root, JSON.stringify(this.address.getAll("zoom")));
    const span = this.address.get("span");
    if (
      root === this.root &&
      frame === this.zoom.frame &&
      span === this.span &&
      selection === this.selection
    )
      return;
    const [, from, to] = /^(\d+)-(\d+)$/.exec(span)?.map(Number) ?? [];
    const isSpan = from < to && to <= frame.childCount;
    this.zoom = isSpan ? { frame, from, to } : this.whole(frame);
    if (root !== this.root) this.rowCount = 1;
    if (chooser !== this) this.cursor = null;
    Object.assign(this, { root, span, selection });
    this.draw();
    if (chooser !== this) this.describe(null);
  }

  whole(frame) {
    return { frame, from: 0, to: frame.childCount };
  }

  /** The changes of address that go to a zoom. */
  changesFor({ frame, from, to }) {
    return { zoom: frame.path, span: to - from < frame.childCount ? `${from}-${to}` : "" };
  }

  zoomTo(zoom) {
    this.address.go(this.changesFor(zoom));
  }

  /** By one level that makes a difference. */
  zoomOut() {
    let { frame, from, to } = this.zoom;
    if (to - from === frame.childCount) {
      do frame = frame.parent ?? frame;
      while (frame.parent && frame.childCount === 1);
    }
    this.zoomTo(this.whole(frame));
  }

  /** Whether the zoom leaves out all of these shares. */
  hides(shares) {
    const { frame, from, to } = this.zoom;
    if (shares.length === 0 || !this.isZoomed) return false;
    const wanted = new Set(shares);
    const inView = to > from ? frame.below.groups.of(from, to) : frame.shares;
    return !inView.some((share) => wanted.has(share));
  }

  get isZoomed() {
    const { frame, from, to } = this.zoom;
    return frame !== this.root || to - from < frame.childCount;
  }

  goTo(frame, zoom, gesture = null) {
    const NEIGHBOUR_COUNT = 8;
    const { parent, index } = frame;
    if (!zoom && !this.drawn.has(frame))
      zoom = {
        frame: parent,
        from: index,
        to: Math.min(index + NEIGHBOUR_COUNT, parent.childCount),
      };
    this.cursor = frame;
    this.choose(frame.thing, this, gesture, zoom && this.changesFor(zoom));
    this.draw();
    this.describe(frame);
    byId("flame-cursor")?.scrollIntoView({ block: "nearest" });
  }

  onKey(event) {
    const { cursor, zoom } = this;
    if (hasModifier(event) || !cursor) return;
    const { parent, index } = cursor;
    const firstInView = cursor === zoom.frame ? zoom.from : 0;
    const isAbove = (frame) => frame.parent === cursor && frame.depth <= zoom.frame.depth;
    const moves = {
      ArrowUp: () => parent,
      ArrowDown: () => [...this.drawn.keys()].find(isAbove) ?? cursor.child(firstInView),
      ArrowLeft: () => parent?.child(index - 1),
      ArrowRight: () => parent?.child(index + 1),
      Home: () => parent?.child(0),
      End: () => parent?.child(parent.childCount - 1),
    };
    if (event.key !== "Enter" && !Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    const next = moves[event.key]?.();
    if (event.key === "Enter") this.goTo(cursor, this.whole(cursor));
    else if (next) this.goTo(next, null, this);
  }

  nameOf({ thing }) {
    return thing ? this.run.shortNameOf(thing) : "All";
  }

  summaryOf(frame) {
    const { view, thing, figures } = frame;
    const code = thing?.kind === "line" && this.run.lineOf(thing.id).code;
    const share = percent(figures.ns, view.total.ns);
    return joined(this.nameOf(frame), code, view.costOf(figures), share);
  }

  describe(frame) {
    fill(byId("flame-status"), [frame && this.summaryOf(frame)]);
  }

  draw() {
    this.width = this.canvas.clientWidth;
    this.drawn.clear();
    const { frame, from, to } = this.zoom;
    const boxes = [];
    for (let above = frame; above; above = above.parent)
      boxes.unshift(this.frameBox(above, 0, { width: this.width }));
    boxes.push(this.boxesBelow(frame, from, to, 0, this.width));
    fill(this.canvas, boxes);
    // It does not shrink on zooming, so that the panes below stay still.
    this.canvas.style.height = `${this.rowCount * FRAME_HEIGHT}px`;
    this.canvas.classList.toggle("has-marks", this.selection.shares.length > 0);
    byId("zoom-out").hidden = !this.isZoomed;

    const isChosen = (each) => isSame(each.thing, this.selection.subject);
    if (!this.drawn.has(this.cursor)) this.cursor = [...this.drawn.keys()].find(isChosen) ?? frame;
    this.drawn.get(this.cursor).id = "flame-cursor";
    const styles = distinct([...this.drawn.keys()].map((each) => this.styleOf(each)));
    const swatch = (style) => el(`span.swatch.${style}`, this.run.nounOf(style));
    fill(byId("legend"), styles.filter((style) => style !== "model").map(swatch));
  }

  boxesBelow(frame, from, to, left, width) {
    return spansOf(frame.below.weights, from, to, width).map((span) => {
      const at = left;
      left += span.width;
      if (span.to - span.from > 1) return this.bundleBox(frame, at, span);
      const child = frame.child(span.from);
      return [
        this.frameBox(child, at, span),
        this.boxesBelow(child, 0, child.childCount, at, span.width),
      ];
    });
  }

  styleOf({ thing }) {
    if (!thing) return "model";
    if (thing.kind === "branch") return this.run.branches[thing.id].style;
    return thing.kind === "kernel" ? this.run.roleOf(thing.id) : thing.kind;
  }

  box(style, depth, left, { width, isWidened }, shares, title) {
    const box = el(`div.frame.${style}`);
    const { hasShare } = this.selection;
    box.classList.toggle(
      "marked",
      this.selection.shares.length > 0 && shares.some((share) => hasShare[share]),
    );
    box.classList.toggle("widened", isWidened === true);
    Object.assign(box.style, {
      left: `${left}px`,
      width: `${width}px`,
      top: `${depth * FRAME_HEIGHT}px`,
    });
    this.rowCount = Math.max(this.rowCount, depth + 1);
    return withAttributes(box, { role: "treeitem", title, "aria-level": depth + 1 });
  }

  frameBox(frame, left, span) {
    const { thing, depth, shares } = frame;
    const box = this.box(this.styleOf(frame), depth, left, span, shares, this.summaryOf(frame));
    box.setAttribute("aria-selected", isSame(thing, this.selection.subject));
    box.addEventListener("mouseenter", () => this.describe(frame));
    box.addEventListener("click", (event) => {
      const zooms = !thing || thing.kind === "branch" || event.detail > 1;
      this.goTo(frame, zooms && this.whole(frame));
    });
    this.drawn.set(frame, box);
    return fill(box, this.labelOf(frame, span.width));
  }

  /** The longest name that fits comes first. The cost, and then the code, have what is left. */
  labelOf(frame, width) {
    const { thing, view, figures } = frame;
    const short = this.nameOf(frame);
    const line = thing?.kind === "line" && this.run.lineOf(thing.id);
    const names = [
      thing?.kind === "kernel" && this.run.nameOf(thing),
      short,
      line && (this.run.isFunction(thing.id) ? short.replace(/^.*\(\d+\): /, "") : `:${line.line}`),
      !line && thing?.kind !== "branch" && short.replace(/^[^<(]*(\/|::)(?=.)/, ""),
    ].filter(Boolean);
    const name = names.find((each) => textWidth(each) <= width) ?? names.at(-1) ?? "";
    const cost = (this.run.isTimed || thing?.kind !== "kernel") && view.costOf(figures);
    const room = width - textWidth(name) - textWidth(cost || "");
    // An ellipsis would take all of a narrow frame, but a number that is cut needs one.
    const isNarrow =
      width < 2 * NARROWEST_PX && (textWidth(name) - 6 <= width || !/\d/.test(name.slice(0, 8)));
    return [
      el(
        isNarrow ? "span.clip.narrow" : "span.clip",
        name,
        room > 60 && line.code && el("code", line.code),
      ),
      room >= 0 && cost && el("span.cost", cost),
    ];
  }

  bundleBox(frame, left, span) {
    const { from, to, width } = span;
    const label = `${number(to - from)} more`;
    const shares = frame.below.groups.of(from, to);
    const box = this.box(
      "bundle",
      frame.depth + 1,
      left,
      span,
      shares,
      `${label}; click to zoom in`,
    );
    box.addEventListener("click", () => this.zoomTo({ frame, from, to }));
    const fitting = [label, `+${to - from}`].find((each) => textWidth(each) - 6 <= width);
    return fill(box, [el("span.clip.narrow", fitting ?? "…")]);
  }
}
