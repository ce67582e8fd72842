// What every page has: a heading, problems and notes, a theme, and keys.

/** `figures` are [label, value, class]. One with no value is left out. */
function showHeading(title, facts, figures) {
  document.title = `${title} – opblame`;
  fill(byId("title"), [title]).title = title;
  fill(byId("facts"), [facts]).title = facts;
  const figure = ([label, value, style = ""]) =>
    value && el(`div.${style}`, el("dt", label), el("dd", value));
  fill(byId("figures"), figures.map(figure));
}

const factsOf = (input) =>
  joined(input.format, input.chips, input.rankCount > 1 && count(input.rankCount, "rank"));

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
  byId("notices").append(details);
}

function notesOf({ notes, unjoinedNs }) {
  if (unjoinedNs === 0) return notes;
  const unjoined = `Another ${duration(unjoinedNs)} on the compute cores could be joined to no kernel.`;
  return [unjoined, ...notes];
}

function showNotes(notes) {
  if (notes.length === 0) return;
  byId("notices").append(
    el(
      "p.notice",
      notes.map((note) => [el("bdi", note), " "]),
    ),
  );
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

const focusOn = (id) => () => byId(id).focus();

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
    const isTyping = event.target.type === "search";
    if (event.defaultPrevented || hasModifier(event) || isTyping || dialog.open) return;
    const action = all.find(([key]) => key === event.key)?.[2];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

/** Calls `onChange` as the search box changes. Enter and ↓ go on to the first row of `list`. */
function bindSearch(list, onChange) {
  byId("search").addEventListener("input", onChange);
  byId("search").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    list.element.focus();
    list.chooseFrom(0, 1);
  });
}
