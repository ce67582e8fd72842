// What the diff page says of the whole, of an origin's cost, and of a change of fusion.
// Each takes `open(item)`, which chooses another item.

const MOST_IN_SUMMARY = 12;

const deltaOf = (ns, isReal = true) =>
  el(isReal ? `b.inked.${trendOf(ns)}` : "span.muted", signed(ns));

function stepParts({ before, after }) {
  const longest = Math.max(before.wallNs, after.wallNs);
  const bar = (label, side) =>
    el(
      "div",
      el("span.muted", label),
      partBar(side.parts, longest),
      el("b", duration(side.wallNs)),
    );
  const rows = indices(PART_NAMES.length).filter((i) => before.parts[i] + after.parts[i] > 0);
  return [
    el("div.times", bar("Before", before), bar("After", after)),
    plainTable("The parts of a step", rows, [
      ["Part", partName, "name"],
      ["Before", (i) => duration(before.parts[i])],
      ["After", (i) => duration(after.parts[i])],
      ["Change", (i) => signed(after.parts[i] - before.parts[i])],
    ]),
  ];
}

/** Links to some items, each with its cause or its sentence. */
function itemLinks(diff, items, open) {
  const row = (item) => {
    const isCost = item.kind === "cost";
    const [change] = item.changes ?? [];
    const label = link(
      () => open(item),
      el("code", isCost ? labelOfCost(item) : subjectOf(change)),
    );
    const extra = isCost ? item.code && highlighted(item.code) : badge(change.kind);
    return el(
      "li",
      diff.isTimed && deltaOf(item.deltaNs),
      el(
        "div",
        el("span.origin", label, extra, item.isTooSlow > 0 && badge("slower", "too slow")),
        el("p", isCost ? item.cause && `${capitalized(item.cause)}.` : item.sentence),
        change?.cause && el("p.muted", causeOf(change.cause)),
      ),
    );
  };
  const more = items.length - MOST_IN_SUMMARY;
  return [
    items.length > 0 && el("ul.links", items.slice(0, MOST_IN_SUMMARY).map(row)),
    more > 0 && el("p.muted", `The list has ${number(more)} more.`),
  ];
}

function diffSummary(diff, open) {
  const notes = [
    ...diff.remarks,
    diff.isCut > 0 && "Only the costliest changes are here; --top 0 shows all.",
    ...[diff.before, diff.after].flatMap((side) => notesOf(side.input)),
  ];
  return [
    diff.isTimed && [el("h3.headline", diff.stepHeadline), stepParts(diff)],
    diff.notable.length > 0 && el("h3", "What changed, and why"),
    itemLinks(diff, diff.notable, open),
    el(diff.isTimed ? "h3" : "h3.headline", diff.fusionHeadline),
    itemLinks(diff, diff.groups, open),
    diff.timings.some((item) => item.isTooSlow) && el("h3", "Unchanged kernels that are too slow"),
    itemLinks(
      diff,
      diff.timings.filter((item) => item.isTooSlow),
      open,
    ),
    noteList(notes),
  ];
}

function timeBars(heading, { beforeNs, afterNs }, isReal = true) {
  const longest = Math.max(beforeNs, afterNs);
  const bar = (label, ns, style) =>
    el(`div.${style}`, el("span.muted", label), meter(ns / longest), el("b", duration(ns)));
  return [
    el("h3", heading),
    el(
      "div.times",
      bar("Before", beforeNs, "unknown"),
      bar("After", afterNs, trendOf(isReal ? afterNs - beforeNs : 0)),
    ),
  ];
}

const IN_A_STEP = "Time in one step, on one rank";

function costDetail(diff, cost, open) {
  const { origin, beforeOrigin, code, module, isNotable } = cost;
  const verdict = diff.isSignificanceKnown
    ? isNotable
      ? "It stands out from noise."
      : "It does not stand out from noise, or is too small to matter."
    : "Whether it is significant is unknown: that takes three timed steps on each side.";
  const isHere = (op) => op.file === cost.file && op.line === cost.line;
  const fusions = cost.file
    ? diff.groups.filter(({ changes }) => latestOperators(changes[0]).some(isHere))
    : [];
  const facts = [
    [capitalized(cost.activity === "compute" ? diff.by : "place"), origin && el("code", origin)],
    ["Was", beforeOrigin && el("code", beforeOrigin)],
    ["Code", code && highlighted(code)],
    ["Module", module && el("code", module)],
  ];
  return [
    el(
      "p.sentence",
      deltaOf(cost.deltaNs, isNotable),
      " a step for ",
      el("bdi", labelOfCost(cost)),
      `. ${verdict}`,
    ),
    cost.cause && el("p.notice.cause", el("b", "Cause: "), cost.cause),
    factList(facts),
    timeBars(IN_A_STEP, cost, isNotable),
    fusions.length > 0 && el("h3", "Fusion changed at this line"),
    itemLinks(diff, fusions, open),
  ];
}

const factList = (facts) =>
  el(
    "dl.facts",
    facts.map(([label, value]) => value && [el("dt.muted", label), el("dd", value)]),
  );

function causeOf(cause) {
  return [
    el("b", cause.isInferred ? "Likely cause (inferred): " : "Cause: "),
    cause.kind,
    cause.file && [" at ", el("code", `${cause.file}:${cause.line}`)],
  ];
}

/** What the compiler calls the parts of each kernel. */
function memberLists(change) {
  const MOST_MEMBERS = 60;
  const listOf = ({ name, members }) => {
    const more = members.length - MOST_MEMBERS;
    const pills = members.slice(0, MOST_MEMBERS).map((member) => el("span.pill", member));
    return [el("code", name), el("p.pills", pills, more > 0 && `and ${number(more)} more`)];
  };
  const column = (heading, kernels) => {
    const lists = kernels.filter((kernel) => kernel.members.length > 0).slice(0, MOST_CARDS);
    return el("div", lists.length > 0 && el("h3", heading), lists.map(listOf));
  };
  return el(
    "div.members",
    column("Members before", change.before),
    column("Members after", change.after),
  );
}

function changeDetail(diff, item, repeat) {
  const change = item.changes[repeat];
  const { cause } = change;
  const modules = modulesOf(change);
  return [
    el("p.sentence", item.sentence),
    item.changeCount > 1 && el("p.muted", "This one: ", el("bdi", change.sentence)),
    cause && el("div.notice.cause", causeOf(cause), cause.detail && el("p", cause.detail)),
    modules && factList([["Module", el("code", modules)]]),
    changePicture(diff, change),
    diff.isTimed && timeBars(item.kind === "kernel" ? "Mean time of one run" : IN_A_STEP, change),
    memberLists(change),
  ];
}
