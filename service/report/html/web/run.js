// The page for one run. Every action changes the address, and the panes then show what that says.

const run = new Run(readData("data"), readData("sources") ?? []);
const address = new Address(showAll);
const viewOf = cached((...filter) => new View(run, ...filter));
const selectionOf = cached((view, select) => new Selection(view, run.find(select)));
const searchOf = cached(searchFor);
let chooser = null; // The pane in which something is being chosen.

const currentView = () => viewOf(...filters.read());

function showAll() {
  const view = currentView();
  const query = address.get("search");
  const selection = selectionOf(view, address.get("select"));
  const searchIn = (list) => ((listOfSearch() ?? list) === list ? searchOf(view, query) : null);
  showQuery(query);
  for (const pane of panes) pane.show({ view, selection, chooser, searchIn });
}

/** A search narrows both lists, until a row of one is chosen. Then it stays in that one. */
const listOfSearch = () => ["blame", "kernels"].find((list) => list === address.get("in"));

/** Choosing anything but one of its results ends a search. */
function choose(thing, pane, gesture = null, zoom = null) {
  const list = pane.table?.element.id;
  const isResult = address.get("search") && list && (listOfSearch() ?? list) === list;
  const select = run.addressOf(thing);
  const isHidden = !zoom && thing && flame.hides(currentView().sharesOf(thing));
  const isOtherOrigin = pane === detail && ORIGIN_KINDS.includes(thing.kind);
  const changes = {
    select,
    ...(isResult ? { in: list } : NO_SEARCH),
    ...(isHidden ? NO_ZOOM : zoom),
    ...(address.get("only") && pane !== kernels && { only: select || WHATEVER_IS_NEXT }),
    ...(isOtherOrigin && { by: thing.kind }),
  };
  chooser = pane;
  address.go(changes, gesture);
  chooser = null;
}

const NO_SEARCH = { search: "", in: "" };
const NO_ZOOM = { zoom: [], span: "" };
const showPanes = () => byId("panes").scrollIntoView();

/** From the summary. Only the rank stays as it was. */
function explore(changes, goesToPanes = true) {
  const fresh = { activity: "", phase: "", select: "", only: "", ...NO_SEARCH, ...NO_ZOOM };
  address.go({ ...fresh, ...changes });
  if (!goesToPanes) return;
  showPanes();
  byId("blame").focus({ preventScroll: true });
}

function dismiss() {
  const only = address.get("only") && WHATEVER_IS_NEXT;
  address.go(address.get("search") ? NO_SEARCH : { select: "", only });
}

function firstListFound() {
  const search = searchOf(currentView(), address.get("search"));
  const isInBlame = listOfSearch() ? listOfSearch() === "blame" : search?.isForLine;
  return (isInBlame || kernels.table.list.items.length === 0 ? blame : kernels).table.list;
}

const models = run.models.filter(Boolean);
const title = models.length > 3 ? count(models.length, "model") : models.join(", ");
showHeading(title || "Profile", factsOf(run.input));
showProblems(run.problems);
const filters = new Filters(run, address);
const flame = new Flame(run, address, choose);
const blame = new BlamePane(run, address, choose);
const kernels = new KernelPane(run, address, choose);
const detail = new DetailPane(run, choose);
const panes = [new SummaryPane(run, explore), filters, flame, blame, kernels, detail];
showAll();
if (["select", "zoom", "search", "activity", "phase"].some((name) => address.get(name)))
  showPanes();

const goTo = (id) => () => {
  showPanes();
  focusOn(id)();
};
bindSearch((search) => address.go({ search, in: "" }, "search"), firstListFound);
bindKeys([
  ["/", "Search", goTo("search")],
  ["f", "Go to the flame graph", goTo("flame")],
  ["s", "Go to the source", goTo("blame")],
  ["k", "Go to the kernels", goTo("kernels")],
  ["c", "Go to what is chosen", goTo("detail")],
  ["↑ ↓ ← →", "Choose the next row or frame; also Home, End and the page keys"],
  ["Enter", "Zoom in on a frame, or sort by a column"],
  ["Backspace", "Zoom out", () => flame.zoomOut()],
  ["Escape", "End the search, or else choose nothing", dismiss],
]);
