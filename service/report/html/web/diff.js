// The page for a diff: what changed, costliest first, beside a summary or the chosen change.

const diff = readDiff(readData("data"));
const address = new Address(showDiff);
const SECTIONS = [
  ["Time", "origins whose time changed", diff.notable],
  ["Fusion", "kernels that are made differently", diff.groups],
  ["Kernels", "made as before, but faster or slower", diff.timings],
  ["Other origins", "no notable change", diff.quiet],
];
const allItems = SECTIONS.flatMap(([, , items]) => items);

const itemsNamed = (name) =>
  allItems.filter((item) => name.startsWith(item.kind) && `${item.kind}:${item.name}` === name);

const itemAt = cached((select) => {
  const { name, nth } = parseNumbered(select);
  return itemsNamed(name)[nth];
});

const chosenItem = () => itemAt(address.get("select"));

/** From 0. */
function chosenRepeat() {
  const repeat = Number(address.get("repeat")) - 1;
  return chosenItem()?.changes?.[repeat] ? repeat : 0;
}

function chooseItem(item, changes, gesture) {
  const name = `${item.kind}:${item.name}`;
  address.go(
    { select: numbered(name, itemsNamed(name).indexOf(item)), repeat: "", ...changes },
    gesture,
  );
}

const openItem = (item) => chooseItem(item, { search: "" });
const toSummary = () => address.go({ select: "", repeat: "" });

function stepRepeat(step) {
  const length = chosenItem()?.changes?.length;
  if (length > 1)
    address.go({ repeat: String(((chosenRepeat() + step + length) % length) + 1) }, "repeat");
}

const rowsFor = cached((query) => {
  const matches = matcher(query);
  const isFound = (item) => {
    item.searchText ??= searchText(item);
    return matches(item.searchText);
  };
  return SECTIONS.flatMap(([heading, remark, items]) => {
    const found = query ? items.filter(isFound) : items;
    return found.length > 0 ? [{ heading, remark, size: found.length }].concat(found) : [];
  });
});

/** Its badges, its subject, and a line of detail. */
function describeItem(item) {
  const times = ({ beforeNs, afterNs }) => `${duration(beforeNs)} → ${duration(afterNs)}`;
  if (item.kind === "cost")
    return [[], labelOfCost(item), joined(times(item), item.cause || item.code)];
  const [change] = item.changes;
  const subject = subjectOf(change);
  const modules = modulesOf(change);
  const details =
    item.kind === "kernel"
      ? [`${times(change)} a run`, item.name !== subject && item.name]
      : [
          `${change.before.length} → ${count(change.after.length, "kernel")}`,
          item.changeCount > 1 && `${number(item.changeCount)} times`,
          change.cause?.kind,
        ];
  const badges = [badge(change.kind), change.isInserted > 0 && badge("inserted")];
  return [badges, subject, joined(modules && `in ${modules}`, details)];
}

function itemRow(item) {
  if (item.heading)
    return el(
      "div.section",
      el("b", `${item.heading} (${number(item.size)})`),
      el("span.muted.clip", item.remark),
    );
  const [badges, subject, detail] = describeItem(item);
  const row = el(
    `div.item.of-${item.kind}`,
    el(
      "p",
      badges,
      item.isTooSlow > 0 && badge("slower", "too slow"),
      clipped("code.grow", subject),
      diff.isTimed && deltaOf(item.deltaNs, item.isNotable !== 0),
    ),
    clipped("p.muted", detail),
  );
  return withAttributes(row, { "aria-selected": item === chosenItem() });
}

const showDetail = cached((item, repeat) => {
  const repeats = item?.changes?.length ?? 1;
  byId("stepper").hidden = repeats === 1;
  byId("to-summary").hidden = !item;
  fill(byId("detail-title"), [item ? "What happened" : "Summary"]);
  fill(byId("position"), [`Repeat ${number(repeat + 1)} of ${number(repeats)}`]);
  if (!item) refill(byId("detail"), diffSummary(diff, openItem));
  else if (item.kind === "cost") refill(byId("detail"), costDetail(diff, item, openItem));
  else refill(byId("detail"), changeDetail(diff, item, repeat));
});

function showDiff() {
  const query = address.get("search");
  const rows = rowsFor(query);
  const item = chosenItem();
  showQuery(query);
  list.setItems(rows, query ? "Nothing matches." : "Nothing changed.");
  list.reveal((row) => row === item);
  const found = sum(rows, (row) => row.size ?? 0);
  fill(byId("list-status"), [query && `${number(found)} found`]);
  showDetail(item, chosenRepeat());
}

const sides = [diff.before, diff.after];
const sideFacts = distinct(sides.map((side) => (side.isLock ? "lock file" : factsOf(side.input))));
const kernelCounts = `${sides.map((side) => number(side.kernelCount)).join(" → ")} kernels`;
showHeading(
  sides.map((side) => side.label).join(" → "),
  joined(sideFacts.join(" → "), diff.after.kernelCount > 0 && kernelCounts),
);
showProblems(diff.problems);
const list = new VirtualList(byId("changes"), {
  rowHeight: 52,
  render: itemRow,
  canChoose: (item) => !item.heading,
  onChoose: (item, gesture) => chooseItem(item, {}, gesture),
});
showDiff();

bindSearch(
  (search) => address.go({ search }, "search"),
  () => list,
);
byId("previous").addEventListener("click", () => stepRepeat(-1));
byId("next").addEventListener("click", () => stepRepeat(1));
byId("to-summary").addEventListener("click", () => {
  byId("detail").focus();
  toSummary();
});
bindKeys([
  ["/", "Search", focusOn("search")],
  ["c", "Go to the changes", focusOn("changes")],
  ["d", "Go to the details", focusOn("detail")],
  ["↑ ↓", "Choose the next change; also Home, End and the page keys"],
  ["n", "Show the next repeat of this change", () => stepRepeat(1)],
  ["p", "Show the previous repeat", () => stepRepeat(-1)],
  ["Backspace", "Zoom out, to the summary", toSummary],
  [
    "Escape",
    "End the search, or else choose nothing",
    () => (address.get("search") ? address.go({ search: "" }) : toSummary()),
  ],
]);
