// A run under an activity, a phase and a rank. It adds up shares as trace/blame.cc does.

class View {
  /** `scope` is one of the run's. `activity` may be "all", and `phase` may be empty. */
  constructor(run, scope, activity, phase) {
    Object.assign(this, { run, scope, activity, phase, groups: new Map(), weights: new Map() });
    const { costs, kernels, shares } = run;
    const whole = run.timesOf(run.scopes[0]);
    const times = run.timesOf(scope);
    const [activityId, phaseId] = [ACTIVITIES.indexOf(activity), PHASES.indexOf(phase)];
    this.times = times;
    // Kernels that never ran count as compute, and are in no phase.
    this.keepsUnrun = activityId <= 0 && !phase;

    this.activityNs = ACTIVITIES.map(() => 0);
    const isKept = new Uint8Array(costs.count);
    for (let cost = 0; cost < costs.count; ++cost) {
      if (phase && costs.phase[cost] !== phaseId) continue;
      this.activityNs[costs.activity[cost]] += times.ns[cost];
      if (activity !== "all" && costs.activity[cost] !== activityId) continue;
      const isUnrun = !kernels.hasRun[costs.kernel[cost]];
      isKept[cost] = isUnrun ? this.keepsUnrun : times.runs[cost] > 0;
    }
    this.shares = new Int32Array(rowsThat(shares.count, (share) => isKept[shares.cost[share]]));

    // On one rank a cost is split as it is on all.
    const inScope = (name) => {
      if (times === whole) return shares[name];
      const [own, all] = [times[name], whole[name]];
      return new Float64Array(shares[name]).map((part, share) => {
        const cost = shares.cost[share];
        return part > 0 ? Math.round((part / all[cost]) * own[cost]) : 0;
      });
    };
    [this.ns, this.flops, this.bytes] = ["ns", "flops", "bytes"].map(inScope);
    this.total = this.figuresOf(this.shares);
  }

  groupsOf(kind) {
    const { shares, tables } = this.run;
    return entry(
      this.groups,
      kind,
      () => new Groups(this.shares, shares[kind], tables[kind].count),
    );
  }

  /** Each thing's time, by its id. In a run with no times, its number of shares. */
  weightsOf(kind) {
    return entry(this.weights, kind, () => {
      const column = this.run.shares[kind];
      const weights = new Float64Array(this.run.tables[kind].count);
      for (const share of this.shares)
        if (column[share] !== NO_ROW)
          weights[column[share]] += this.run.isTimed ? this.ns[share] : 1;
      return weights;
    });
  }

  /** The things that the command lists under the same filters. */
  idsOf(kind) {
    const groups = this.groupsOf(kind);
    const { hasRun } = this.run.kernels;
    const isUnrun = (id) => kind === "kernel" && this.keepsUnrun && !hasRun[id];
    return rowsThat(this.run.tables[kind].count, (id) => groups.has(id) || isUnrun(id));
  }

  sharesOf({ kind, id }) {
    if (kind !== "branch") return this.groupsOf(kind).of(id);
    const isWithin = this.run.branches.map((branch) => branch.path.includes(id));
    return this.shares.filter((share) => isWithin[this.run.shares.branch[share]]);
  }

  /** `list` is in ascending order, so that the shares of a cost, and of a kernel, are together. */
  figuresOf(list) {
    const { run, times } = this;
    const { costs, shares } = run;
    const sums = new Figures();
    let [start, lastKernel] = [0, NO_ROW];
    for (let i = 0; i < list.length; ++i) {
      const share = list[i];
      const cost = shares.cost[share];
      sums.addShare(this, share, cost);
      if (i + 1 < list.length && shares.cost[list[i + 1]] === cost) continue;
      sums.addCost(times, cost, i + 1 - start === costs.shareCount[cost]);
      start = i + 1;
      if (costs.kernel[cost] !== lastKernel && costs.activity[cost] !== IDLE) ++sums.kernelCount;
      lastKernel = costs.kernel[cost];
    }
    return sums;
  }

  /** "~1.28 ms", or "3 kernels" in a run with no times. */
  costOf(figures) {
    return this.run.isTimed ? estimateOf(figures) : count(figures.kernelCount, "kernel");
  }
}

/** A sum over shares. Its rates are those of trace/rates.cc. */
class Figures {
  ns = 0;
  exclusiveNs = 0;
  sharedNs = 0;
  kernelCount = 0;
  runs = 0;
  minNs = Infinity;
  maxNs = 0;
  flops = 0;
  bytes = 0;
  measuredNs = 0; // With known shapes.
  boundedNs = 0; // With a known limit too.
  limitNs = 0;
  computeLimitNs = 0;

  addShare(view, share, cost) {
    const { times } = view;
    const ns = view.ns[share];
    this.ns += ns;
    if (!times.hasShapes[cost]) return;
    this.measuredNs += ns;
    this.flops += view.flops[share];
    this.bytes += view.bytes[share];
    if (times.limitPs[cost] === 0 || ns === 0 || view.run.costs.activity[cost] !== 0) return;
    const limitNs = ((times.limitPs[cost] / 1000) * ns) / times.ns[cost];
    this.boundedNs += ns;
    this.limitNs += limitNs;
    if (times.isComputeBound[cost]) this.computeLimitNs += limitNs;
  }

  addCost(times, cost, isExclusive) {
    if (isExclusive) this.exclusiveNs += times.ns[cost];
    else this.sharedNs += times.ns[cost];
    this.runs += times.runs[cost];
    this.minNs = Math.min(this.minNs, times.minNs[cost]);
    this.maxNs = Math.max(this.maxNs, times.maxNs[cost]);
  }

  /** A rate must be known for nearly all of the time. */
  covers(ns) {
    return ns > 0 && ns >= this.ns - Math.floor(this.ns / 10);
  }

  get flopsRate() {
    return this.covers(this.measuredNs) ? (1e9 * this.flops) / this.measuredNs : 0;
  }

  get bytesRate() {
    return this.covers(this.measuredNs) ? (1e9 * this.bytes) / this.measuredNs : 0;
  }

  get peakShare() {
    return this.covers(this.boundedNs) ? Math.min(this.limitNs / this.boundedNs, 1) : 0;
  }

  get isComputeBound() {
    return 2 * this.computeLimitNs > this.limitNs;
  }
}

/** What is chosen, with what every pane needs to highlight its part of it. */
class Selection {
  constructor(view, subject) {
    Object.assign(this, { view, subject, marks: new Map() });
    this.shares = subject ? view.sharesOf(subject) : [];
    this.hasShare = new Uint8Array(view.run.shares.count);
    for (const share of this.shares) this.hasShare[share] = 1;
  }

  has(kind, id) {
    const column = this.view.run.shares[kind];
    const ids = entry(this.marks, kind, () => new Set(this.shares.map((share) => column[share])));
    return ids.has(id) || isSame(this.subject, { kind, id });
  }
}
