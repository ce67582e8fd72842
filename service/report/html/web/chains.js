// The steps between a node and the other end: into a kernel, or out of an origin.

const CHAIN_LIMIT = 200;
const LONGEST_CHAIN = 64;

class Chains {
  /** `linkTo(thing)` makes a heading that chooses it. */
  constructor(run, linkTo) {
    Object.assign(this, { run, linkTo, indices: new Map() });
  }

  /** The steps whose `end`, "from" or "to", is `node`. */
  stepsAt(end, node) {
    const { steps, nodes } = this.run;
    const make = () => new Groups(indices(steps.count), steps[end], nodes.count);
    return entry(this.indices, end, make).of(node);
  }

  /** The line or kernel that a node is, if any. */
  thingAt(node) {
    const { run } = this;
    if (run.kernels.node[node] === node) return { kind: "kernel", id: node };
    if (!this.lines) {
      this.lines = new Int32Array(run.nodes.count).fill(NO_ROW);
      run.tables.line.node.forEach((each, id) => {
        if (each !== NO_ROW) this.lines[each] = id;
      });
    }
    return this.lines[node] === NO_ROW ? null : { kind: "line", id: this.lines[node] };
  }

  /** Paths of steps, origin first. A graph can hold exponentially many, and cycles. */
  pathsOf(start, isInto) {
    const farEnds = this.run.steps[isInto ? "from" : "to"];
    const paths = [];
    let isCut = false;
    const walk = (node, path, seen) => {
      const near = this.stepsAt(isInto ? "to" : "from", node);
      const steps = new Map(Array.from(near, (step) => [farEnds[step], step]));
      for (const earlier of seen) steps.delete(earlier);
      if (steps.size === 0 || path.length === LONGEST_CHAIN) {
        isCut ||= steps.size > 0;
        if (path.length > 0) paths.push(isInto ? path.reverse() : path);
        return;
      }
      for (const [next, step] of steps) {
        if (paths.length === CHAIN_LIMIT) isCut = true;
        else walk(next, [...path, step], [...seen, next]);
      }
    };
    walk(start, [], [start]);
    return { paths, isCut };
  }

  /** Paths that differ only in their last operator are one row, with those side by side. */
  rowsOf(paths) {
    const { from, to, pass, isInferred } = this.run.steps;
    const rows = new Map();
    for (const steps of paths) {
      const member = from[steps.at(-1)];
      const canMerge = this.run.nodeOf(member).kind === "operator";
      const keyOf = (node) => (canMerge && node === member ? "*" : node);
      const key = String(steps.map((s) => [keyOf(from[s]), pass[s], isInferred[s], keyOf(to[s])]));
      entry(rows, key, () => ({ steps, members: [] })).members.push(member);
    }
    return [...rows.values()];
  }

  /** Null if there is no chain. Rows are grouped by their far end, if that can be chosen. */
  draw(view, node, isInto) {
    const { paths, isCut } = this.pathsOf(node, isInto);
    if (paths.length === 0) return null;
    const { steps, tables } = this.run;
    const groups = new Map();
    for (const row of this.rowsOf(paths)) {
      const end = isInto ? steps.from[row.steps[0]] : steps.to[row.steps.at(-1)];
      const thing = this.thingAt(end);
      entry(groups, thing && end, () => ({ thing, rows: [] })).rows.push(row);
    }
    const rank = ({ thing }) =>
      thing
        ? thing.kind === "line"
          ? tables.line.line[thing.id]
          : -view.weightsOf("kernel")[thing.id]
        : Infinity;
    const others =
      groups.size > 1 && el("p.muted", isInto ? "From no source line" : "In no kernel");
    const section = ({ thing, rows }) =>
      el(
        "div.group",
        thing ? this.linkTo(thing) : others,
        rows.map((row) => this.drawRow(row)),
      );
    return [
      [...groups.values()].sort((a, b) => rank(a) - rank(b)).map(section),
      isCut && el("p.muted", "There are more chains, or longer ones; opblame why lists them."),
    ];
  }

  pill(id) {
    const node = this.run.nodeOf(id);
    const thing = this.thingAt(id);
    const style = thing?.kind === "kernel" ? this.run.roleOf(id) : node.kind;
    const type = !thing && !node.name.endsWith(node.type) && node.type;
    const name = thing ? this.run.shortNameOf(thing) : node.name;
    const pill = el(`span.pill.${style}`, name, type && el("small", type));
    if (thing?.kind === "kernel") pill.classList.add("clip", "end");
    return withAttributes(pill, { title: joined(node.kind, node.name, node.type) });
  }

  drawRow({ steps, members }) {
    const { from, to, pass, isInferred } = this.run.steps;
    const parts = steps.map((step, i) => {
      const nodes = i === steps.length - 1 ? members : [from[step]];
      const isInHeading = i === 0 && this.thingAt(from[step])?.kind === "line";
      const name = this.run.strings[pass[step]];
      return [
        !isInHeading &&
          el(
            "span.pills",
            nodes.map((node) => this.pill(node)),
          ),
        isInferred[step] ? el("span.step.inferred", `${name} (inferred)`) : el("span.step", name),
      ];
    });
    return el("div.chain", parts, this.pill(to[steps.at(-1)]));
  }
}
