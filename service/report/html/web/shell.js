// What every page has: a heading, problems and notes, a theme, and keys.

function showHeading(title, facts) {
  document.title = `${title} – opblame`;
  fill(byId("title"), [title]).title = title;
  fill(byId("facts"), [facts]).title = facts;
}

const factsOf = (input) =>
  joined(
    input.format,
    input.chips,
    input.rankCount > 1 && count(input.rankCount, "rank"),
    input.steps,
  );

/** `figures` are [label, value]. One with no value is left out. */
const figureList = (figures) =>
  el(
    "dl.figures",
    figures.map(([label, value]) => value && el("div", el("dt", label), el("dd", value))),
  );

function describeProblem(problem) {
  const place = problem.file && `, ${problem.count > 1 ? "first " : ""}in ${problem.file}`;
  const offset = problem.offset === undefined ? "" : ` at byte ${problem.offset}`;
  const where = el("span.muted", `${number(problem.count)} × ${problem.kind}${place}${offset}`);
  return el("li", el("bdi", problem.message), " ", where);
}

function showProblems(problems) {
  if (problems.length === 0) return;
  const total = sum(problems, (problem) => problem.count);
  const summary = el("summary", `${count(total, "problem")} in the input; the rest was used`);
  const details = el("details.notice.problems", summary, el("ul", problems.map(describeProblem)));
  details.open = problems.length <= 3;
  byId("problems").append(details);
}

const notesOf = ({ notes, unjoinedNs }) => [
  unjoinedNs > 0 &&
    `Another ${duration(unjoinedNs)} on the compute cores could be joined to no kernel.`,
  ...notes,
];

function noteList(notes) {
  const items = distinct(notes.filter(Boolean)).map((note) => el("li", el("bdi", note)));
  return items.length > 0 && el("ul.notes", items);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

/** What is then typed replaces an old search. */
const focusOn = (id) => () => {
  byId(id).focus();
  byId(id).select?.();
};

/** Whether the key is not the page's to act on: it is text, or a shortcut that is turned off. */
function isPassedOver({ key, target }) {
  if (key === "Escape") return false;
  if (target.type === "search") return true;
  return key.length === 1 && (target.tagName === "SELECT" || !byId("letter-keys").checked);
}

/** `keys` are [key, what it does, action]. One with no action is only listed. */
function bindKeys(keys) {
  const dialog = byId("keys");
  const all = [
    ...keys,
    ["t", "Switch between light and dark", switchTheme],
    ["?", "Show this list", () => dialog.showModal()],
  ];
  fill(
    byId("key-list"),
    all.map(([key, what]) => [el("dt", el("kbd", key)), el("dd", what)]),
  );
  byId("theme").addEventListener("click", switchTheme);
  byId("show-keys").addEventListener("click", () => dialog.showModal());
  byId("hide-keys").addEventListener("click", () => dialog.close());
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || hasModifier(event) || dialog.open || isPassedOver(event)) return;
    const action = all.find(([key]) => key === event.key)?.[2];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

/** Enter and ↓ go on from the search box to the first row of `firstList()`. Escape leaves it. */
function bindSearch(onChange, firstList) {
  const box = byId("search");
  box.addEventListener("input", () => onChange(box.value));
  box.addEventListener("keydown", (event) => {
    if (event.key === "Escape") box.blur();
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    const list = firstList();
    if (list.chooseFrom(0, 1)) list.element.focus();
  });
}

/** Setting an equal value would move the caret. */
function showQuery(query) {
  if (byId("search").value !== query) byId("search").value = query;
}

/** Replaces what `element` holds, and keeps the focus there if it was within. */
function refill(element, children) {
  const hadFocus = element.contains(document.activeElement);
  fill(element, children).scrollTop = 0;
  if (hadFocus) element.focus({ preventScroll: true });
}
