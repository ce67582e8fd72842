// The flame graph. Narrow neighbours are drawn as one, so a large run makes no more elements.

class Flame {
  static ROW_HEIGHT = 23;
  static NARROWEST_PX = 5;
  static BUNDLE_PX = 90;

  constructor(run, choose) {
    Object.assign(this, { run, choose, element: byId("flame"), marked: new Set() });
    this.root = this.view = this.cursor = flameTree(run);
    const depth = largest(run.shares, (share) => share.frame?.depth ?? 0);
    this.canvas = withAttributes(el("div.frames"), { role: "none" });
    this.canvas.style.height = `${(depth + 1) * Flame.ROW_HEIGHT}px`;
    this.element.append(this.canvas);

    const levels = [
      run.shares.some((share) => share.module) && "module",
      run.lines.length > 0 ? "line" : "operator",
    ].filter(Boolean);
    fill(byId("flame-title"), [`${run.isTimed ? "Time" : "Kernels"} by ${levels.join(" and ")}`]);
    const kinds = [...levels, ...distinct(run.kernels.map((kernel) => kernel.role)).sort()];
    fill(
      byId("legend"),
      kinds.map((kind) => el(`span.${kind}`, kind)),
    );

    byId("zoom-out").addEventListener("click", () => this.zoom(this.root));
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.element.addEventListener("mouseleave", () => this.describe(null));
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  show({ subject, shares, pane }) {
    this.subject = subject;
    this.marked = new Set();
    for (const share of shares) {
      for (let frame = share.frame; frame && !this.marked.has(frame); frame = frame.parent)
        this.marked.add(frame);
    }
    const isInView = (frame) => !frame.children.length && this.overlaps(frame);
    if (pane !== this && this.marked.size > 0 && ![...this.marked].some(isInView))
      this.view = this.root;
    this.draw();
  }

  /** `view` is a frame, or a bundle of them. */
  zoom(view) {
    this.view = view;
    this.element.focus({ preventScroll: true });
    this.draw();
  }

  overlaps({ start, weight }) {
    const slack = this.view.weight * 1e-9; // Without times, weights are fractions.
    return (
      start + weight > this.view.start + slack && start < this.view.start + this.view.weight - slack
    );
  }

  pixelsOf(frame) {
    return (frame.weight / this.view.weight) * this.width;
  }

  goTo(frame) {
    this.cursor = frame;
    if (!this.overlaps(frame)) this.view = frame.parent;
    if (this.pixelsOf(frame) < Flame.NARROWEST_PX) {
      const { parent } = frame;
      const weight = Math.min(parent.weight, 12 * frame.weight);
      const start = Math.min(frame.start, parent.start + parent.weight - weight);
      this.view = { start, weight, parent };
    }
    this.choose(frame.node ?? (frame.parent && frame), this);
    this.describe(frame);
    byId("flame-cursor")?.scrollIntoView({ block: "nearest" });
  }

  onKey(event) {
    if (hasModifier(event)) return;
    const { cursor } = this;
    const siblings = cursor.parent?.children ?? [cursor];
    const moves = {
      ArrowUp: cursor.parent,
      ArrowDown: cursor.children.find((child) => this.overlaps(child)) ?? cursor.children[0],
      ArrowLeft: siblings[siblings.indexOf(cursor) - 1],
      ArrowRight: siblings[siblings.indexOf(cursor) + 1],
      Home: siblings[0],
      End: siblings.at(-1),
    };
    if (event.key === "Enter") this.zoom(cursor);
    else if (event.key === "Backspace") this.zoom(this.view.parent ?? this.root);
    else if (!(event.key in moves)) return;
    else if (moves[event.key]) this.goTo(moves[event.key]);
    event.preventDefault();
  }

  summaryOf(frame) {
    frame.cost ??= costOf(this.run, frame.shares);
    const code = frame.kind === "line" && frame.node.name;
    return joined(frame.name, code, frame.cost, percent(timeOf(frame.shares), this.run.totalNs));
  }

  describe(frame) {
    const hint = this.run.isTimed ? "" : "There are no times, so each kernel is equally wide";
    fill(byId("flame-status"), [frame ? this.summaryOf(frame) : hint]);
  }

  draw() {
    this.width = this.canvas.clientWidth;
    this.element.removeAttribute("aria-activedescendant");
    fill(this.canvas, this.root.weight > 0 ? [this.boxesOf(this.root)] : []);
    byId("zoom-out").hidden = this.view.weight >= this.root.weight;
  }

  boxesOf(frame) {
    const boxes = [this.frameBox(frame)];
    let bundle = null;
    const bundles = [];
    for (const child of frame.children) {
      if (!this.overlaps(child)) continue;
      if (this.pixelsOf(child) >= Flame.NARROWEST_PX) {
        boxes.push(this.boxesOf(child));
        continue;
      }
      if (!bundle || this.pixelsOf(bundle) >= Flame.BUNDLE_PX) {
        bundle = { start: child.start, weight: 0, depth: child.depth, parent: frame, frames: [] };
        bundles.push(bundle);
      }
      bundle.weight += child.weight;
      bundle.frames.push(child);
    }
    const boxOf = (each) =>
      each.frames.length > 1 ? this.bundleBox(each) : this.boxesOf(each.frames[0]);
    return [boxes, bundles.map(boxOf)];
  }

  /** Puts `box` where `span` lies, and fills it if there is room for text. */
  place(box, span, makeLabel) {
    const fraction = (at) => Math.max(0, Math.min(1, (at - this.view.start) / this.view.weight));
    const left = fraction(span.start);
    const width = fraction(span.start + span.weight) - left;
    box.style.left = `${100 * left}%`;
    box.style.width = `${100 * width}%`;
    box.style.top = `${span.depth * Flame.ROW_HEIGHT}px`;
    return width * this.width < 30 ? box : fill(box, makeLabel(width * this.width));
  }

  frameBox(frame) {
    const box = el(`div.frame.${frame.kind === "kernel" ? frame.node.role : frame.kind}`);
    box.classList.toggle("marked", this.marked.has(frame));
    frame.summary ??= this.summaryOf(frame);
    withAttributes(box, {
      role: "treeitem",
      title: frame.summary,
      "aria-level": frame.depth + 1,
      "aria-selected": (frame.node ?? frame) === this.subject,
    });
    if (frame === this.cursor) {
      box.id = "flame-cursor";
      this.element.setAttribute("aria-activedescendant", box.id);
    }
    box.addEventListener("mouseenter", () => this.describe(frame));
    box.addEventListener("click", () => {
      if (!frame.node) this.view = frame;
      this.goTo(frame);
    });
    return this.place(box, frame, (pixels) => {
      const isLine = frame.kind === "line";
      const name = isLine && pixels < 100 ? `:${frame.node.line}` : frame.name;
      const code = isLine && pixels > 230 && el("span.detail", frame.node.name);
      const hasCost = pixels > 160 && (this.run.isTimed || frame.kind !== "kernel");
      return [el("span.clip", name, code), hasCost && el("span.cost", frame.cost)];
    });
  }

  bundleBox(bundle) {
    const label = `${number(bundle.frames.length)} more`;
    const box = withAttributes(el("div.frame.bundle"), { title: `${label}; click to zoom in` });
    box.classList.toggle(
      "marked",
      bundle.frames.some((frame) => this.marked.has(frame)),
    );
    box.addEventListener("click", () => this.zoom(bundle));
    return this.place(box, bundle, () => [el("span.clip", label)]);
  }
}
