// One change as a picture: the user's lines in the middle, tied to the kernels on either side.
// A kernel has the colour of its role, as on the page for a run.

const STRAND_HEIGHT = 36;
const CARD_HEIGHT = 72;
const CARD_GAP = 10;
const MOST_STRANDS = 120;
const MOST_CARDS = 40;

/** Whether its line number is one of the earlier source. */
const isOld = (strand) => strand.before.size > 0 && strand.after.size === 0;

/** A strand is the operators of one line that share their fate: the same kernels on both sides. */
function strandsOf(change) {
  const operators = new Map();
  for (const side of ["after", "before"]) {
    change[side].forEach((kernel, card) => {
      for (const op of operatorsOf(kernel))
        entry(operators, op.index, () => ({ op, before: new Set(), after: new Set() }))[side].add(
          card,
        );
    });
  }
  const strands = new Map();
  for (const { op, before, after } of operators.values()) {
    const place = op.file ? [op.file, op.line] : op.index;
    const key = JSON.stringify([place, [...before], [...after], op.inBothRuns]);
    entry(strands, key, () => ({ ...op, before, after, operators: [] })).operators.push(op);
  }
  const list = [...strands.values()];
  const { cause } = change;
  // A removed break has a line of the earlier source, which would be out of place here.
  if (
    cause?.file &&
    cause.kind !== "removed graph break" &&
    list.some((strand) => strand.file === cause.file)
  )
    list.push({ ...cause, isCause: true, before: new Set(), after: new Set() });
  const byPlace = (a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.index - b.index;
  return list.sort((a, b) => isOld(a) - isOld(b) || byPlace(a, b));
}

function fateOf({ before, after, inBothRuns }) {
  if (before.size > 0 && after.size > 0) return null;
  if (inBothRuns) return badge("unknown", after.size > 0 ? "was elsewhere" : "now elsewhere");
  return after.size > 0 ? badge("added", "new") : badge("removed", "gone");
}

function strandRow(strand) {
  const place = strand.file && el("span.place", isOld(strand) && "was ", placeOf(strand));
  if (strand.isCause) return el("div.strand.cause", place, el("b.inked", strand.kind));
  const text = strand.code ? highlighted(strand.code) : clipped("code", strand.name);
  const names = distinct(strand.operators.map((op) => op.type || op.name));
  const types = names.filter((name) => strand.code || !strand.name.endsWith(name));
  const modules = distinct(strand.operators.map((op) => op.module).filter(Boolean));
  return el(
    "div.strand",
    place,
    text,
    clipped("span.muted.types", joined(modules.join(", "), types.join(", "))),
    fateOf(strand),
  );
}

/** The top of each card: level with its strands, as far as the others allow. */
function placeCards(kernels, strands, side) {
  const cards = kernels.slice(0, MOST_CARDS).map((kernel, card) => {
    const rows = strands.flatMap((strand, row) => (strand[side].has(card) ? [row] : []));
    const middle = (sum(rows, (row) => row + 0.5) / Math.max(rows.length, 1)) * STRAND_HEIGHT;
    return { kernel, rows, top: middle - CARD_HEIGHT / 2 };
  });
  cards.sort((a, b) => a.top - b.top);
  let free = 0;
  for (const card of cards) {
    card.top = Math.max(card.top, free);
    free = card.top + CARD_HEIGHT + CARD_GAP;
  }
  return cards;
}

function cardColumn(cards, hasTimes) {
  if (cards.length === 0) return el("div.cards", el("div.card.absent", "no kernel"));
  const cardOf = ({ kernel, top }) => {
    const facts = el(
      "p",
      el("span.swatch", kernel.role),
      el("b", hasTimes > 0 && duration(kernel.ns)),
    );
    const card = el(`div.card.${kernel.role}`, el("code", kernel.shortName), facts);
    card.style.top = `${top}px`;
    return withAttributes(card, { title: kernel.name });
  };
  return el("div.cards", cards.map(cardOf));
}

/** Bands from each strand to a slice of each of its cards, which lie at `cardX`: 0 or 100. */
function ribbons(cards, cardX, height) {
  const svg = (tag, attributes) =>
    withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  const strandX = 100 - cardX;
  const bandsOf = ({ kernel, rows, top }) =>
    rows.map((row, i) => {
      const slice = (CARD_HEIGHT - 16) / rows.length;
      const [a, b] = [top + 8 + i * slice, top + 8 + (i + 1) * slice];
      const [c, d] = [row * STRAND_HEIGHT + 3, (row + 1) * STRAND_HEIGHT - 3];
      const path = `M${cardX},${a}C50,${a} 50,${c} ${strandX},${c}V${d}C50,${d} 50,${b} ${cardX},${b}Z`;
      return svg("path", { d: path, class: kernel.role });
    });
  const frame = {
    height,
    viewBox: `0 0 100 ${height}`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  };
  return fill(svg("svg", frame), cards.map(bandsOf));
}

function changePicture(diff, change) {
  const all = strandsOf(change);
  const strands = all.slice(0, MOST_STRANDS);
  const before = placeCards(change.before, strands, "before");
  const after = placeCards(change.after, strands, "after");
  const lowestCard = largest([...before, ...after], (card) => card.top) + CARD_HEIGHT;
  const height = Math.max(strands.length * STRAND_HEIGHT, lowestCard);
  const middle = strands.map(strandRow);
  const why = change.isInserted ? "The compiler's own addition" : "No operators are recorded";
  const isCut =
    all.length > strands.length || kernelsIn(change).length > before.length + after.length;
  return [
    el(
      "div.picture",
      el("h3.before", "Before"),
      el("h3.middle", "What you wrote"),
      el("h3.after", "After"),
      cardColumn(before, diff.before.hasTimes),
      ribbons(before, 0, height),
      el("div", middle.length > 0 ? middle : el("p.empty", why)),
      ribbons(after, 100, height),
      cardColumn(after, diff.after.hasTimes),
    ),
    isCut && el("p.muted", "This change is too large to draw whole; --json has all of it."),
  ];
}
