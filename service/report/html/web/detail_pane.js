// What is chosen: its figures, and its chains through the compiler or else who pays for it.

const MOST_RELATED = 30;

class DetailPane {
  constructor(run, choose) {
    Object.assign(this, { run, choose });
    this.chains = new Chains(run, (thing) => this.linkTo(thing));
  }

  show({ view, selection }) {
    if (selection === this.selection) return;
    Object.assign(this, { view, selection });
    const { subject, shares } = selection;
    const content = subject
      ? [
          el("h3", this.titleOf(subject)),
          this.figuresOf(subject, shares),
          this.contentOf(subject, shares),
        ]
      : [
          el("h3.unseen", "In all"),
          this.wholeFigures(),
          el("p.muted", "Choose a frame, a line or a kernel to see how it came to be."),
          this.related(null, "type", view.shares),
        ];
    refill(byId("detail"), content);
  }

  titleOf(thing) {
    const { run } = this;
    const { kind, id } = thing;
    if (kind === "line" && !run.isFunction(id))
      return [el("span.place", run.nameOf(thing)), highlighted(run.lineOf(id).code)];
    const node = kind !== "branch" && run.tables[kind].node[id];
    const { type, model, compilation } = node === false || node === NO_ROW ? {} : run.nodeOf(node);
    const noun =
      {
        kernel: "",
        line: "whole function",
        module: "module, without those within it",
        branch: "with all that is within it",
      }[kind] ?? kind;
    return [
      el("code", kind === "kernel" ? run.shortNameOf(thing) : run.nameOf(thing)),
      kind === "kernel" && badge(run.roleOf(id)),
      el("span.muted", joined(noun, type, model, compilation)),
    ];
  }

  rateFigures(figures) {
    return [
      ["FLOPs", amount(figures.flops)],
      ["FLOP/s", amount(figures.flopsRate)],
      ["moved", figures.bytes > 0 && bytes(figures.bytes)],
      ["bytes/s", amount(figures.bytesRate)],
      [
        `of the ${boundOf(figures)} peak`,
        figures.peakShare > 0 && `${fixed(100 * figures.peakShare, 0)}%`,
      ],
    ];
  }

  wholeFigures() {
    const { run, view } = this;
    const kernels = view.idsOf("kernel").filter((id) => !run.isIdle(id));
    const fusions = kernels.filter((id) => run.roleOf(id) === "fusion");
    const weights = view.weightsOf("kernel");
    const fusedNs = run.isTimed ? sum(fusions, (id) => weights[id]) : 0;
    return figureList([
      ["time", run.isTimed && duration(view.total.ns)],
      ["kernels", view.activity !== "idle" && number(kernels.length)],
      ["fusions", fusions.length > 0 && number(fusions.length)],
      ["of time fused", fusedNs > 0 && percent(fusedNs, view.total.ns)],
      ...this.rateFigures(view.total),
    ]);
  }

  figuresOf({ kind, id }, shares) {
    const { run, view } = this;
    const figures = view.figuresOf(shares);
    const { runs, minNs, maxNs, sharedNs, exclusiveNs, kernelCount } = figures;
    const isKernel = kind === "kernel";
    if (!run.isTimed) return !isKernel && figureList([["kernels", number(kernelCount)]]);
    if (runs === 0) {
      if (isKernel && !run.kernels.hasRun[id]) return el("p.muted", "No run of it was recorded.");
      const isFiltered =
        shares.length === 0 && (kind === "branch" || run.shares[kind].includes(id));
      return el(
        "p.muted",
        isFiltered ? "It has no time under these filters." : "No time is charged to it.",
      );
    }
    return figureList([
      ["time", estimateOf(figures)],
      ["share", percent(figures.ns, view.total.ns)],
      ["exclusive", sharedNs > 0 && duration(exclusiveNs)],
      ["shared", durationIfAny(sharedNs)],
      [isKernel && run.isIdle(id) ? "gaps" : "runs", isKernel && number(runs)],
      ["each", isKernel && runs > 1 && distinct([minNs, maxNs].map(duration)).join(" to ")],
      ...this.rateFigures(figures),
    ]);
  }

  contentOf(subject, shares) {
    const { run } = this;
    const { kind, id } = subject;
    const node = kind === "branch" ? NO_ROW : run.tables[kind].node[id];
    const isEager = shares.some((share) => run.kernels.isEager[run.shares.kernel[share]]);
    const statement = kind === "line" && run.lineOf(id).statement;
    const hasChains = node !== NO_ROW && !isEager && !(statement && shares.length === 0);
    const chains = hasChains && this.chains.draw(this.view, node, kind === "kernel");
    const kinds = kind === "kernel" ? ["operator", "line", "module"] : ["kernel", "line", "module"];
    return [
      statement &&
        el(
          "p.notice.statement",
          el("b", `${capitalized(statement.type || "statement")}: `),
          statement.name,
        ),
      kind === "kernel" &&
        run.roleOf(id) === "inserted" &&
        el("p.muted", "The compiler inserted this kernel."),
      chains || kinds.map((other) => other !== kind && this.related(subject, other, shares)),
      kind === "kernel" && this.otherNames(subject),
    ];
  }

  otherNames(kernel) {
    const { run } = this;
    const { aliases } = run;
    const name = run.nameOf(kernel);
    const rows = rowsThat(aliases.count, (row) => aliases.kernel[row] === kernel.id);
    const group = (heading, names) =>
      names.length > 0 &&
      el(
        "div.group.names",
        el("h4", heading),
        names.map((each) => el("p", el("code", each))),
      );
    return [
      group("Whole name", name === run.shortNameOf(kernel) ? [] : [name]),
      group(
        "Ran as",
        rows.slice(0, MOST_RELATED).map((row) => run.strings[aliases.name[row]]),
      ),
    ];
  }

  /** The things of `kind` that have a part in `shares`, costliest first. */
  related(subject, kind, shares) {
    const { run, view } = this;
    const column = run.shares[kind];
    const weights = new Float64Array(run.tables[kind].count);
    const groups = new Groups(shares, column, weights.length);
    for (const share of groups.rows) weights[column[share]] += view.ns[share];
    const ids = rowsThat(weights.length, (id) => groups.has(id)).sort(
      (a, b) => weights[b] - weights[a],
    );
    const isSubject =
      subject && ids.length === 1 && run.nameOf({ kind, id: ids[0] }) === run.nameOf(subject);
    if (ids.length === 0 || isSubject) return null;
    const row = (id) =>
      el(
        "p.related",
        el("span.cost", view.costOf(view.figuresOf(groups.of(id)))),
        this.linkTo({ kind, id }),
      );
    const lostNs = sum(shares, (share) => (column[share] === NO_ROW ? view.ns[share] : 0));
    const more = ids.length - MOST_RELATED;
    const noun = kind === "kernel" && view.activity === "idle" ? "cause" : run.nounOf(kind);
    return el(
      "div.group",
      el("h4", `By ${noun}`),
      ids.slice(0, MOST_RELATED).map(row),
      more > 0 && el("p.muted", `and ${number(more)} more`),
      lostNs > 0 && el("p.muted", `${duration(lostNs)} has no recorded ${noun}.`),
    );
  }

  linkTo(thing) {
    const code = thing.kind === "line" && this.run.lineOf(thing.id).code;
    const label = link(() => this.choose(thing, this), el("code", this.run.shortNameOf(thing)));
    return el(
      "span.origin",
      withAttributes(label, { title: this.run.nameOf(thing) }),
      code && highlighted(code),
    );
  }
}
