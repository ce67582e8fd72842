// The page for one run. Choosing something in any pane shows it in all of them.

const run = readRun(readData("data"), readData("sources") ?? []);

function choose(subject, pane) {
  const selection = selectionOf(subject, pane);
  for (const each of panes) each.show(selection);
}

function showRunHeading() {
  const models = run.models.filter(Boolean);
  const title = models.length > 3 ? count(models.length, "model") : models.join(", ");
  const runs = sum(run.kernels, (kernel) => kernel.runs);
  const fusions = run.kernels.filter((kernel) => kernel.role === "fusion");
  showHeading(title || "Kernels", factsOf(run.input), [
    ["kernel time", run.isTimed && duration(run.totalNs)],
    ["kernels", number(run.kernels.length)],
    ["runs", runs > 0 && number(runs)],
    ["fusions", number(fusions.length)],
    [
      "of time fused",
      percent(
        sum(fusions, (kernel) => kernel.ns),
        run.totalNs,
      ),
    ],
  ]);
}

showRunHeading();
showProblems(run.problems);
showNotes(notesOf(run.input));
const flame = new Flame(run, choose);
const table = new KernelTable(run, choose);
const panes = [flame, new ChainPane(run, choose), new SourcePane(run, choose), table];
flame.describe(null);
choose(table.sorted[0]);

bindKeys([
  ["/", "Search the kernels", focusOn("search")],
  ["f", "Go to the flame graph", focusOn("flame")],
  ["s", "Go to the source", focusOn("source")],
  ["k", "Go to the kernels", focusOn("kernels")],
  ["c", "Go to the chain", focusOn("chain")],
  ["↑ ↓ ← →", "Choose the next row or frame; also Home, End and the page keys"],
  ["Enter", "Zoom in on a frame, or sort by a column"],
  ["Backspace", "Zoom out"],
  ["Escape", "Choose nothing", () => choose()],
]);
