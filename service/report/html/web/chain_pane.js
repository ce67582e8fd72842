// The steps between what is chosen and the other end: into a kernel, or out of an origin.

const CHAIN_LIMIT = 200;
const LONGEST_CHAIN = 64;

/** Paths of steps, origin first. A graph can hold exponentially many, and cycles. */
function chainsOf(subject, isInto) {
  const chains = [];
  let isCut = false;
  const walk = (node, path, seen) => {
    const farEnd = (step) => (isInto ? step.from : step.to);
    const steps = new Map((isInto ? node.into : node.outOf).map((step) => [farEnd(step), step]));
    for (const earlier of seen) steps.delete(earlier);
    if (steps.size === 0 || path.length === LONGEST_CHAIN) {
      isCut ||= steps.size > 0;
      if (path.length > 0) chains.push(isInto ? path.reverse() : path);
      return;
    }
    for (const [next, step] of steps) {
      if (chains.length === CHAIN_LIMIT) isCut = true;
      else walk(next, [...path, step], [...seen, next]);
    }
  };
  walk(subject, [], [subject]);
  return { chains, isCut };
}

/** Chains that differ only in their last operator are one row, with those side by side. */
function chainRows(chains) {
  const rows = new Map();
  for (const steps of chains) {
    const last = steps.at(-1);
    const canMerge = last.from.kind === "operator";
    const nodeKey = (node) => (canMerge && node === last.from ? "*" : node.id);
    const key = JSON.stringify(
      steps.map((s) => [nodeKey(s.from), s.pass, s.isInferred, nodeKey(s.to)]),
    );
    entry(rows, key, () => ({ steps, members: [] })).members.push(last.from);
  }
  return [...rows.values()];
}

class ChainPane {
  constructor(run, choose) {
    Object.assign(this, { run, choose, element: byId("chain") });
  }

  show({ subject, shares }) {
    const hadFocus = this.element.contains(document.activeElement);
    this.subject = subject;
    fill(byId("chain-status"), [subject && this.costsOf(subject, shares)]);
    fill(this.element, [this.contentOf(subject, shares)]);
    this.element.scrollTop = 0;
    if (hadFocus) this.element.focus();
  }

  costsOf(subject, shares) {
    const { run } = this;
    const kernels = kernelsOf(shares);
    if (subject.role) {
      if (subject.runs === 0) return run.isTimed ? "never ran" : "";
      if (subject.runs === 1) return `${duration(subject.ns)} in 1 run`;
      const range = distinct([subject.minNs, subject.maxNs].map(duration)).join(" to ");
      return `${duration(subject.ns)} in ${count(subject.runs, "run")} of ${range}`;
    }
    if (!run.isTimed || !isEstimate(shares))
      return joined(run.isTimed && costOf(run, shares), count(kernels.length, "kernel"));
    const own = new Set(shares);
    const costs = costsOf(shares);
    const isExclusive = (cost) => cost.shares.every((share) => own.has(share));
    const exclusiveNs = sum(costs.filter(isExclusive), (cost) => timeOf(cost.shares));
    return joined(
      `${costOf(run, shares)} estimated`,
      `${duration(exclusiveNs)} exclusive`,
      `${duration(sum(costs, (cost) => timeOf(cost.shares)) - exclusiveNs)} shared`,
    );
  }

  contentOf(subject, shares) {
    if (!subject)
      return el("p.empty", "Choose a kernel, a line or a frame to see how it came to be.");
    const title = el("h3", this.titleOf(subject));
    if (!subject.into) return [title, this.kernelList(kernelsOf(shares))];
    const isInto = subject.kind === "kernel";
    const { chains, isCut } = chainsOf(subject, isInto);
    if (chains.length === 0) return [title, el("p.muted", this.whyNoChain(subject))];

    // Rows are grouped by their far end, if that is something to choose.
    const groups = new Map();
    for (const row of chainRows(chains)) {
      const end = isInto ? row.steps[0].from : row.steps.at(-1).to;
      entry(groups, end.kind === "line" || end.role ? end : null, () => []).push(row);
    }
    const rank = ([end]) => (end ? (isInto ? end.line : -end.ns) : Infinity);
    const order = (a, b) => rank(a) - rank(b);
    const others =
      groups.size > 1 && el("p.muted", isInto ? "From no source line" : "In no kernel");
    const section = ([end, rows]) =>
      el(
        "div.group",
        end ? this.link(end) : others,
        rows.map((row) => this.rowOf(row)),
      );
    const cut =
      isCut && el("p.muted", "There are more chains, or longer ones; opblame why lists them.");
    return [title, [...groups].sort(order).map(section), cut];
  }

  whyNoChain(node) {
    if (node.role === "single") return "This kernel is one operator, as it was launched.";
    if (node.role === "inserted") return "The compiler inserted this kernel.";
    return "The input records no steps for it.";
  }

  titleOf(node) {
    if (node.kind === "line") return [el("span.place", placeOf(node)), highlighted(node.name)];
    const scope = joined(node.type, node.model, node.compilation, !node.into && node.kind);
    return [el("code", node.name), node.role && badge(node.role), el("span.muted", scope)];
  }

  link(node) {
    const content =
      node.kind === "line"
        ? this.titleOf(node)
        : [clipped("code", node.name), el("span.muted", node.runs > 0 && duration(node.ns))];
    return button(".link", () => this.choose(node, this), content);
  }

  kernelList(kernels) {
    const more = kernels.length - CHAIN_LIMIT;
    const links = kernels.slice(0, CHAIN_LIMIT).map((kernel) => this.link(kernel));
    return [links, more > 0 && el("p.muted", `and ${number(more)} more`)];
  }

  pill(node) {
    if (node.kind === "line") return el("span.pill.line", placeOf(node));
    const type = node.kind !== "kernel" && !node.name.endsWith(node.type) && node.type;
    const pill = el(`span.pill.${node.role ?? node.kind}`, node.name, type && el("small", type));
    if (node.kind === "kernel") pill.classList.add("clip");
    return withAttributes(pill, { title: joined(node.kind, node.name, node.type) });
  }

  rowOf({ steps, members }) {
    const arrow = ({ pass, isInferred }) =>
      el(isInferred ? "span.step.inferred" : "span.step", isInferred ? `${pass} (inferred)` : pass);
    const parts = steps.map((step, i) => {
      const nodes = i === steps.length - 1 ? members : [step.from];
      const isInHeading = i === 0 && step.from.kind === "line";
      return [
        !isInHeading &&
          el(
            "span.pills",
            nodes.map((node) => this.pill(node)),
          ),
        arrow(step),
      ];
    });
    return el("div.chain", parts, this.pill(steps.at(-1).to));
  }
}
