// The flame graph's frames: branches, a line, an operator, a kernel. Only those drawn are made.

const FRAME_KINDS = ["branch", "line", "operator", "kernel"];
const [BRANCH, LINE, OPERATOR, KERNEL] = FRAME_KINDS.keys();

/** A number for the thing at `level` below the root on a share's path. */
function keyAt(run, share, level) {
  const { shares, kernels } = run;
  const key = (kind, id) => id * FRAME_KINDS.length + kind;
  if (shares.branch[share] !== NO_ROW) {
    const { path } = run.branches[shares.branch[share]];
    if (level < path.length) return key(BRANCH, path[level]);
    level -= path.length;
  }
  const line = shares.line[share];
  const operator = shares.operator[share];
  const kernel = shares.kernel[share];
  if (line !== NO_ROW && level-- === 0) return key(LINE, line);
  // A compiler's names for operators say less than their line does.
  const showsOperator =
    operator !== NO_ROW &&
    (line === NO_ROW || kernels.isEager[kernel]) &&
    run.tables.operator.name[operator] !== kernels.name[kernel];
  return showsOperator && level === 0 ? key(OPERATOR, operator) : key(KERNEL, kernel);
}

function thingOfKey(key) {
  return { kind: FRAME_KINDS[key % FRAME_KINDS.length], id: Math.floor(key / FRAME_KINDS.length) };
}

/** With no times, each kernel is equally wide. */
function weightOf(view, share) {
  const { run } = view;
  return run.isTimed ? view.ns[share] : 1 / run.costs.shareCount[run.shares.cost[share]];
}

class Frame {
  /** The root has no parent, index or thing. */
  constructor(view, shares, parent = null, index = 0, thing = null) {
    Object.assign(this, { view, shares, parent, index, thing, made: new Map() });
    this.depth = parent ? parent.depth + 1 : 0;
  }

  get figures() {
    this.sums ??= this.view.figuresOf(this.shares);
    return this.sums;
  }

  /** The `keys`, `weights` and `groups` of shares of the frames below, widest first. */
  get below() {
    this.level ??= this.split();
    return this.level;
  }

  split() {
    const { view } = this;
    const shares = this.thing?.kind === "kernel" ? new Int32Array() : this.shares;
    const slots = new Map();
    const weights = [];
    const slotOf = shares.map((share) => {
      const key = keyAt(view.run, share, this.depth);
      if (!slots.has(key)) slots.set(key, weights.push(0) - 1);
      const slot = slots.get(key);
      weights[slot] += weightOf(view, share);
      return slot;
    });
    const order = rowsThat(weights.length, (slot) => weights[slot] > 0);
    order.sort((a, b) => weights[b] - weights[a]);
    const indexOf = new Int32Array(weights.length).fill(NO_ROW);
    order.forEach((slot, index) => {
      indexOf[slot] = index;
    });
    const column = slotOf.map((slot) => indexOf[slot]);
    const groups = new Groups(indices(shares.length), column, order.length);
    groups.rows = groups.rows.map((position) => shares[position]);
    const keys = [...slots.keys()];
    return {
      keys: order.map((slot) => keys[slot]),
      weights: order.map((slot) => weights[slot]),
      groups,
    };
  }

  get childCount() {
    return this.below.keys.length;
  }

  child(index) {
    const { keys, groups } = this.below;
    if (!(index in keys)) return null;
    const make = () => new Frame(this.view, groups.of(index), this, index, thingOfKey(keys[index]));
    return entry(this.made, index, make);
  }

  nameOfChild(index) {
    return this.view.run.shortNameOf(thingOfKey(this.below.keys[index]));
  }

  childrenNamed(name) {
    return rowsThat(this.childCount, (index) => this.nameOfChild(index) === name);
  }

  /** The names that lead here from the root. */
  get path() {
    if (!this.parent) return [];
    const name = this.parent.nameOfChild(this.index);
    const nth = this.parent.childrenNamed(name).indexOf(this.index);
    return [...this.parent.path, numbered(name, nth)];
  }

  /** The frame at `path`, or as far along it as there is one. */
  descend([first, ...rest]) {
    if (first === undefined) return this;
    const { name, nth } = parseNumbered(first);
    return this.child(this.childrenNamed(name)[nth])?.descend(rest) ?? this;
  }
}

// The least size of a target in WCAG 2.2.
const NARROWEST_PX = 24;
const BUNDLE_PX = 120;

/**
 * Cuts `width` among the `weights` from `from` and before `to`, into spans { from, to, width }.
 * None is too narrow to click: narrow ones are bundled, and the last may be widened.
 */
function spansOf(weights, from, to, width) {
  let total = 0;
  for (let i = from; i < to; ++i) total += weights[i];
  const spans = [];
  const bundlePx = Math.max(NARROWEST_PX, Math.min(BUNDLE_PX, width / 3));
  for (let i = from; i < to; ) {
    const span = { from: i, to: i + 1, width: (weights[i++] / total) * width };
    if (span.width < NARROWEST_PX) {
      for (; i < to && span.width < bundlePx; span.to = ++i)
        span.width += (weights[i] / total) * width;
    }
    spans.push(span);
  }
  // The last joins a bundle, or takes a little of the widest, or else makes a bundle.
  while (spans.length > 1 && spans.at(-1).width < NARROWEST_PX) {
    const last = spans.at(-1);
    const lack = NARROWEST_PX - last.width;
    const widest = spans.reduce((a, b) => (b.width > a.width ? b : a));
    const followsBundle = spans.at(-2).to - spans.at(-2).from > 1;
    if (!followsBundle && lack <= widest.width / 4 && widest.width - lack >= NARROWEST_PX) {
      widest.width -= lack;
      Object.assign(last, { width: NARROWEST_PX, isWidened: true });
    } else {
      spans.pop();
      Object.assign(spans.at(-1), { to: last.to, width: spans.at(-1).width + last.width });
    }
  }
  return spans;
}
