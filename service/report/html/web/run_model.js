// A run, from the tables that run_page.cc writes.
//
// A cost is a kernel's time under one call stack, and a share is one origin's part of that.
// A thing is whatever can be chosen: { kind, id }, a row of `tables[kind]`. It is a kernel, an
// origin, or a branch of the flame graph. `shares[kind]` says whose each share is.

const ORIGIN_KINDS = ["line", "operator", "module", "type", "class", "range"];
const PHASES = ["other", "forward", "backward", "recompute", "optimizer"];
const IDLE = ACTIVITIES.indexOf("idle");
const TOP_LEVEL = "(top level)";
const DEEPEST_MODULE = 32;

const isSame = (a, b) => Boolean(a && b) && a.kind === b.kind && a.id === b.id;

class Run {
  /** `sources` are the files that the command line added, by their recorded names. */
  constructor(data, sources) {
    const { input, problems, strings, scopes, rangesAreModules } = data;
    Object.assign(this, { input, problems, strings, scopes, rangesAreModules });
    for (const name of ["kernels", "aliases", "costs", "nodes", "steps", "shares"])
      this[name] = readTable(data[name]);
    this.tables = { kernel: this.kernels };
    for (const kind of ORIGIN_KINDS) this.tables[kind] = readTable(data.origins[kind]);
    this.files = new Map(
      sources.map((file) => [file.name, { ...file, lines: new Map(file.lines) }]),
    );
    this.isTimed = this.timesOf(scopes[0]).ns.some((ns) => ns > 0);

    const { costs, kernels, nodes, shares } = this;
    shares.kernel = shares.cost.map((cost) => costs.kernel[cost]);
    costs.shareCount = new Int32Array(costs.count);
    for (const cost of shares.cost) ++costs.shareCount[cost];
    kernels.model = kernels.node.map((node) => (node === NO_ROW ? 0 : nodes.model[node]));
    const models = distinct(kernels.model.filter((_, id) => !this.isIdle(id)));
    this.models = models.map((model) => strings[model]);
    this.addCode();
    this.addBranches();
  }

  timesOf(scope) {
    scope.table ??= readTable(scope.times);
    return scope.table;
  }

  /** Stacks and XLA record where a line is, but not what it says. */
  addCode() {
    const lines = this.tables.line;
    lines.code = lines.node.map((node, id) => {
      if (node !== NO_ROW && this.nodes.name[node]) return this.nodes.name[node];
      const text = this.files.get(this.strings[lines.file[id]])?.lines.get(lines.line[id]);
      return text && !this.isFunction(id) ? this.strings.push(text.trim()) - 1 : 0;
    });
  }

  /** A branch is a model, a module with all that is within it, or work that has no origin. */
  addBranches() {
    const { shares, kernels, strings } = this;
    const root = { id: NO_ROW, path: [], children: new Map() };
    this.branches = [];
    const below = (parent, [label, style]) =>
      entry(parent.children, label, () => {
        const id = this.branches.length;
        const name = parent === root ? label : `${parent.name}/${label}`;
        const branch = { id, name, label, style, path: [...parent.path, id], children: new Map() };
        this.branches.push(branch);
        return branch;
      });
    const known = new Map();
    shares.branch = shares.kernel.map((kernel, share) => {
      const hasModel = this.models.length > 1 && !this.isIdle(kernel);
      const model = hasModel && (strings[kernels.model[kernel]] || "(no model)");
      const module = shares.module[share];
      const why = this.whyUnattributed(share);
      if (!model && !why && module === NO_ROW) return NO_ROW;
      return entry(known, `${module} ${why} ${model}`, () => {
        const path = module === NO_ROW ? TOP_LEVEL : this.nameOf({ kind: "module", id: module });
        const parts = path === TOP_LEVEL ? [] : path.split("/", DEEPEST_MODULE);
        const levels = [[model, "model"], ...parts.map((part) => [part, "module"]), [why, "model"]];
        return levels.filter(([label]) => label).reduce(below, root).id;
      });
    });
    this.tables.branch = { count: this.branches.length };
  }

  whyUnattributed(share) {
    const { shares, strings } = this;
    const kernel = shares.kernel[share];
    if (shares.line[share] !== NO_ROW || this.isIdle(kernel)) return "";
    if (this.costs.isBeforeRecording[shares.cost[share]]) return "(launched before recording)";
    if (shares.operator[share] !== NO_ROW) return "";
    const isInserted = strings[this.kernels.role[kernel]] === "inserted";
    return isInserted ? "(inserted by the compiler)" : "(no recorded origin)";
  }

  /** A cause of idle time stands where a kernel would. */
  isIdle(kernel) {
    return this.kernels.node[kernel] === NO_ROW;
  }

  /** Where only functions are recorded, they stand where lines would. */
  isFunction(line) {
    return this.tables.line.name[line] !== 0;
  }

  /** What the command would call origins of this kind. */
  nounOf(kind) {
    return kind === "line" && !this.tables.line.name.includes(0) ? "function" : kind;
  }

  lineOf(id) {
    const { file, line, code, statement } = this.tables.line;
    const { strings } = this;
    const place = { file: strings[file[id]], line: line[id], code: strings[code[id]] };
    return { ...place, statement: statement[id] !== NO_ROW && this.nodeOf(statement[id]) };
  }

  nodeOf(id) {
    const text = (column) => this.strings[this.nodes[column][id]];
    const [kind, name, type] = [text("kind"), text("name"), text("type")];
    return { id, kind, name, type, model: text("model"), compilation: text("compilation") };
  }

  roleOf(kernel) {
    return this.strings[this.kernels.role[kernel]];
  }

  /** As the command prints it. */
  nameOf({ kind, id }) {
    if (kind === "branch") return this.branches[id].name;
    const { name, file, line } = this.tables[kind];
    const isLine = kind === "line" && !this.isFunction(id);
    return isLine ? `${this.strings[file[id]]}:${line[id]}` : this.strings[name[id]];
  }

  shortNameOf(thing) {
    const { kind, id } = thing;
    if (kind === "kernel") return this.strings[this.kernels.shortName[id]];
    if (kind === "branch") return this.branches[id].label;
    return kind === "line" ? withoutFolders(this.nameOf(thing)) : this.nameOf(thing);
  }

  /** Costliest first. */
  idsNamed(kind, name) {
    const table = this.tables[kind];
    const line = kind === "line" && Number(/:(\d+)$/.exec(name)?.[1]);
    const canBe = (id) => kind !== "line" || table.line[id] === line || this.isFunction(id);
    return rowsThat(table.count, (id) => canBe(id) && this.nameOf({ kind, id }) === name);
  }

  /** By name and not by number, so that it holds for the page of a later run. */
  addressOf(thing) {
    if (!thing) return "";
    const name = this.nameOf(thing);
    return `${thing.kind}:${numbered(name, this.idsNamed(thing.kind, name).indexOf(thing.id))}`;
  }

  /** The thing at an address, or null. */
  find(address) {
    const kind = Object.keys(this.tables).find((each) => address.startsWith(`${each}:`));
    if (!kind) return null;
    const { name, nth } = parseNumbered(address.slice(kind.length + 1));
    const id = this.idsNamed(kind, name)[nth];
    return id === undefined ? null : { kind, id };
  }
}
