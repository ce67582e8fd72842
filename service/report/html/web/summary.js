// What `opblame summary` says, from summary_data.cc. Its names lead to their place in the panes.

const MOST_RANKS_SHOWN = 8;

class SummaryPane {
  /** `explore(changes)` goes to that view of the panes below. */
  constructor(run, explore) {
    Object.assign(this, { run, explore });
  }

  show({ view: { scope } }) {
    if (scope === this.scope) return;
    this.scope = scope;
    const { summary } = scope;
    const card = (id, title, ...content) =>
      content.some(Boolean) &&
      withAttributes(el("div.pane.card", el("h2", title), content), { id });
    const isTimed = summary?.ranks.length > 0;
    const findings =
      (isTimed || summary?.findings.length > 0) && card("findings", "Findings", this.findings());
    const top =
      isTimed &&
      card(
        "top",
        `Most compute${summary.input.steps ? " in a step" : ""}, by ${summary.by}`,
        this.topEntries(),
      );
    const columns = [[isTimed && card("step", this.headline(), this.stepParts()), findings], [top]]
      .filter((cards) => cards.some(Boolean))
      .map((cards) => el("div.column", cards));
    refill(byId("summary"), [columns, noteList(this.notes())]);
    if (!isTimed) return;

    const tables = [
      ["ranks", this.rankTable()],
      ["idle time", this.idleTable()],
      ["collectives", this.collectiveTable()],
    ].filter(([, table]) => table);
    const title = capitalized(tables.map(([name]) => name).join(", "));
    const bottomOf = (column) => column.lastChild.lastChild.getBoundingClientRect().bottom;
    const shorter = columns.reduce((a, b) => (bottomOf(b) < bottomOf(a) ? b : a));
    if (tables.length > 0)
      shorter.append(card("waits", title, ...tables.map(([, table]) => table)));
  }

  headline() {
    const { summary, rank } = this.scope;
    const spread = summary.spread?.map(duration);
    return [
      `${summary.input.steps ? "A step" : "The profile"} takes ${duration(summary.wallNs)}`,
      rank !== undefined && ` on rank ${rank}`,
      spread && el("span.muted", `, from ${spread[0]} to ${spread[1]}`),
    ];
  }

  notes() {
    const { summary } = this.scope;
    const { input, isTimed, scopes } = this.run;
    const ranks = scopes.length - 1;
    const allRanks = scopes[0].summary?.ranks.length;
    return [
      !isTimed && "There are no times, so the page counts kernels.",
      this.run.rangesAreModules > 0 &&
        "The trace records no modules, so its ranges stand for them.",
      !summary && "A summary is of all models, so the page of one model has none.",
      isTimed &&
        summary?.hasWallTime === 0 &&
        "The input does not say when work ran, so these are sums, and idle time is not known.",
      summary?.beforeRecordingNs > 0 &&
        `Work launched before recording began, with ${duration(summary.beforeRecordingNs)} of ` +
          "compute, is in no step.",
      summary?.lacksPeaks > 0 && "The chip's peaks are not known; export again with --peak.",
      ranks > 0 &&
        ranks < allRanks &&
        `All ${number(allRanks)} ranks are counted, and ${ranks} can be chosen. ` +
          "For another, export with --rank.",
      ...notesOf(summary?.input ?? input),
    ];
  }

  stepParts() {
    const { parts, phases, wallNs } = this.scope.summary;
    const timeIn = (ns, i, phase) =>
      ns > 0 && link(() => this.explore({ activity: ACTIVITIES[i], phase }), duration(ns));
    const known = phases.filter(({ phase }) => phase);
    const columns = (phases.length < 2 ? [] : distinct([...known, ...phases])).map((each) => {
      const phase = each.phase || "other";
      return [capitalized(phase), (i) => timeIn(each.parts[i], i, phase)];
    });
    const rows = rowsThat(parts.length, (i) => parts[i] > 0);
    return [
      partBar(parts, wallNs),
      plainTable("The parts of a step", rows, [
        ["Part", partName, "name"],
        ["Time", (i) => timeIn(parts[i], i, "")],
        ["Share", (i) => percent(parts[i], wallNs)],
        ...columns,
      ]),
      this.scope.summary.ranks.length > 1 && el("p.muted", "These are means over the ranks."),
      this.scope.rank !== undefined &&
        el(
          "p",
          link(() => this.explore({ rank: "" }, false), "Show all ranks"),
        ),
    ];
  }

  /** A finding names the finest place that is recorded, without saying of which kind. */
  placeNamed(name) {
    for (const kind of ["line", "module", "range", "operator"]) {
      const thing = this.run.find(`${kind}:${numbered(name, 0)}`);
      if (thing) return thing;
    }
    return null;
  }

  placeLink(name, changes, thing = this.placeNamed(name)) {
    if (!thing) return name && el("code", name);
    const go = () =>
      this.explore({ ...changes, select: this.run.addressOf(thing), by: thing.kind });
    const code = thing.kind === "line" && this.run.lineOf(thing.id).code;
    const label = withAttributes(link(go, el("code", withoutFolders(name))), { title: name });
    return el("span.origin", label, code && highlighted(code));
  }

  findings() {
    const { findings, wallNs } = this.scope.summary;
    if (findings.length === 0) return el("p.inked.good", "No findings.");
    const item = ({ title, origin, ns, message, advice, activity, rank }) => {
      const changes = rank === undefined ? { activity } : { activity, rank: String(rank) };
      const cost = ns > 0 && el("b.inked", `${duration(ns)} (${percent(ns, wallNs)})`);
      const heading = el(
        "h3",
        link(() => this.explore(changes), capitalized(title)),
        origin && [el("span.muted", "in"), this.placeLink(origin, changes)],
        cost,
      );
      return el("li", heading, el("p", message), el("p.muted", advice));
    };
    return el("ol", findings.map(item));
  }

  topEntries() {
    const { by, entries, entryCount, kernelNs, unattributedNs } = this.scope.summary;
    if (entries.length === 0) return null;
    const kind = by === "function" ? "line" : by;
    const linkTo = ({ origin }, row) => {
      const nth = entries.slice(0, row).filter((other) => other.origin === origin).length;
      return this.placeLink(origin, {}, this.run.find(`${kind}:${numbered(origin, nth)}`));
    };
    const remarks = [
      entries.length < entryCount && `${entries.length} of ${count(entryCount, by)}.`,
      unattributedNs > 0 &&
        `${duration(unattributedNs)} (${percent(unattributedNs, kernelNs)}) is unattributed; ` +
          "blame says why.",
    ];
    return [
      plainTable("Most compute", entries, [
        [capitalized(by), linkTo, "name"],
        ["Time", estimateOf],
        ["Share", ({ ns }) => percent(ns, kernelNs)],
        ...RATES.map(([heading, , text]) => [heading, text]),
      ]),
      remarks.some(Boolean) && el("p.muted", remarks.filter(Boolean).join(" ")),
    ];
  }

  idleTable() {
    const { idleTimes, wallNs } = this.scope.summary;
    const isUnknown = idleTimes.length === 1 && idleTimes[0].cause === "not recorded";
    const rows = idleTimes.filter(({ ns }) => !isUnknown && ns >= Math.floor(wallNs / 100));
    return plainTable("Idle time", rows, [
      ["Cause", ({ cause }) => cause, "words"],
      ["Idle", ({ ns }) => duration(ns)],
      ["Most in", ({ origin }) => origin && this.placeLink(origin, { activity: "idle" }), "name"],
      ["There", ({ originNs }) => durationIfAny(originNs)],
    ]);
  }

  collectiveTable() {
    return plainTable("Collectives", this.scope.summary.collectives, [
      ["Collective", ({ kind }) => kind, "name"],
      ["Time", ({ ns }) => duration(ns)],
      ["Calls", ({ calls }) => String(Number(calls.toPrecision(4)))],
      ["Size", ({ size }) => size > 0 && bytes(size)],
      ["Rate", ({ bytesRate }) => amount(bytesRate, "B/s")],
    ]);
  }

  /** Stragglers first, and then in order. */
  rankTable() {
    const { ranks, stragglers } = this.run.scopes[0].summary;
    if (ranks.length < 2) return null;
    const late = stragglers.map(({ rank }) => ranks.find((each) => each.rank === rank));
    const rows = distinct([...late, ...ranks].filter(Boolean)).slice(0, MOST_RANKS_SHOWN);
    const name = ({ rank }) =>
      this.run.scopes.some((scope) => scope.rank === rank)
        ? link(() => this.explore({ rank: String(rank) }, false), `Rank ${rank}`)
        : `Rank ${rank}`;
    const behind = ({ rank }) => {
      const { ns, place } = stragglers.find((each) => each.rank === rank) ?? {};
      const where = place ? ` in ${withoutFolders(place)}` : "";
      return ns > 0 && clipped("b.inked.bad", `+${duration(ns)}${where}`);
    };
    const partColumn = (heading, i) => [heading, ({ parts }) => durationIfAny(parts[i])];
    return [
      plainTable("Ranks", rows, [
        ["Rank", name, "words"],
        ["Step", ({ wallNs }) => duration(wallNs)],
        ...["Compute", "Communication", "Copies", "Idle"].map(partColumn),
        ["Behind", behind, "name"],
      ]),
      rows.length < ranks.length &&
        el("p.muted", `${rows.length} of ${count(ranks.length, "rank")}.`),
    ];
  }
}
