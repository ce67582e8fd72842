// The kernels, as `opblame kernels` has them, and the causes of idle time.

// As the address's `only`, while nothing is chosen.
const WHATEVER_IS_NEXT = "next";

class KernelPane {
  constructor(run, address, choose) {
    Object.assign(this, { run, address });
    this.table = new SortedTable("kernels", address, {
      onChoose: (thing, gesture) => choose(thing, this, gesture),
    });
    byId("only-marked").addEventListener("change", ({ target }) =>
      address.go({ only: target.checked && (address.get("select") || WHATEVER_IS_NEXT) }),
    );
    this.setUp = cached((view) => this.setColumns(view));
    // `only` names a thing, so that the list stays while its kernels are chosen in turn.
    this.filtered = cached((view, ids, search, only) => {
      const thing = run.find(only);
      const within = thing && new Selection(view, thing);
      const isKept = (id) =>
        (!search || search.found.kernel[id]) && (!within || within.has("kernel", id));
      return search || within ? ids.filter(isKept) : ids;
    });
  }

  setColumns(view) {
    const { run } = this;
    const { kernels, strings } = run;
    const { cost, share, rates, column, figuresOf } = figureColumns(view, "kernel");
    this.ids = view.idsOf("kernel");
    const any = (has) => this.ids.some(has);
    const plain = (name, width, values, text) =>
      any((id) => values[id] > 0) && {
        name,
        width,
        key: (id) => values[id],
        cell: (id) => values[id] > 0 && text(values[id]),
        isNumber: true,
      };
    const runs = (id) => figuresOf(id).runs;
    const mean = (id) => Math.floor(figuresOf(id).ns / Math.max(runs(id), 1));
    const hasRepeats = view.total.runs > this.ids.filter((id) => kernels.hasRun[id]).length;
    const model = (id) => strings[kernels.model[id]];
    const name = {
      name: view.activity === "idle" ? "Cause" : "Kernel",
      isMain: true,
      width: longestOf(this.ids, (id) => strings[kernels.shortName[id]].length),
      key: (id) => strings[kernels.shortName[id]],
      cell: (id) => this.nameCell(id),
    };
    const members = plain("Ops", 52, kernels.members, number);
    const columns = [
      run.isTimed && cost,
      share,
      name,
      ...rates,
      hasRepeats &&
        column(view.activity === "idle" ? "Gaps" : "Runs", 64, runs, (id) => number(runs(id))),
      hasRepeats && column("Mean", 72, mean, (id) => duration(mean(id))),
      { name: "Role", width: 86, key: (id) => run.roleOf(id), cell: (id) => badge(run.roleOf(id)) },
      members,
      plain("Memory", 84, kernels.memory, bytes),
      run.models.length > 1 && {
        name: "Model",
        width: longestOf(run.models, (each) => Math.min(each.length, 40)),
        key: model,
        cell: (id) => clipped("code", model(id)),
      },
    ];
    this.table.setColumns("kernel", columns, (run.isTimed && cost) || members || name);
  }

  /** Its type and its whole name follow, as far as there is room. */
  nameCell(id) {
    const thing = { kind: "kernel", id };
    const [name, short] = [this.run.nameOf(thing), this.run.shortNameOf(thing)];
    const type = this.run.isIdle(id) ? "idle time" : this.run.nodeOf(id).type;
    const rest = joined(type !== name && type, short !== name && name);
    return [
      withAttributes(el("code.clip", short), { title: name }),
      rest && clipped("span.muted.rest", rest),
    ];
  }

  show({ view, selection, chooser, searchIn }) {
    const { run, table } = this;
    const search = searchIn("kernels");
    const only = this.address.get("only");
    byId("only-marked").checked = only !== "";
    this.setUp(view);
    table.readOrder();
    const ids = this.filtered(view, table.sort(this.ids), search, only);
    const why =
      run.kernels.count > 0 ? "No kernel under these filters." : "The input has no kernels.";
    table.show(ids, search ? "No kernel matches." : why, selection, chooser === this);

    const weights = view.weightsOf("kernel");
    const isIdle = view.activity === "idle";
    const [shown, all] = [ids, this.ids].map((list) =>
      sum(list, (id) => isIdle || !run.isIdle(id)),
    );
    const time = run.isTimed && duration(sum(ids, (id) => weights[id]));
    fill(byId("kernel-title"), [isIdle ? "Causes of idle time" : "Kernels"]);
    fill(byId("kernel-status"), [
      joined(shown < all ? `${number(shown)} of ${number(all)}` : number(all), time),
    ]);
  }
}
