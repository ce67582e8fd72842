// A short table, all of which is in the page.

/**
 * `columns` are [heading, cell(row), class], and one with no cells is left out. The cells of the
 * first are the rows' headings.
 */
function plainTable(label, rows, columns) {
  if (rows.length === 0) return null;
  const shown = columns
    .map(([heading, cell, style = "numeric"]) => ({ heading, style, cells: rows.map(cell) }))
    .filter(({ cells }) => cells.some(Boolean));
  const cellOf = (row) => (column, i) =>
    i === 0
      ? withAttributes(el(`th.${column.style}`, column.cells[row]), { scope: "row" })
      : el(`td.${column.style}`, column.cells[row]);
  const headings = shown.map(({ heading, style }) =>
    withAttributes(el(`th.${style}`, heading), { scope: "col" }),
  );
  const body = rows.map((_, row) => el("tr", shown.map(cellOf(row))));
  const table = el("table", el("thead", el("tr", headings)), el("tbody", body));
  return el("div.scrolls", withAttributes(table, { "aria-label": label }));
}

/** A step's parts end to end, where the whole width stands for `wholeNs`. */
function partBar(parts, wholeNs) {
  const pieces = parts.map((ns, i) => {
    const piece = withAttributes(el(`i.${ACTIVITIES[i]}`), { title: PART_NAMES[i] });
    piece.style.width = `${(100 * ns) / wholeNs}%`;
    return ns > 0 && piece;
  });
  return withAttributes(el("div.part-bar", pieces), { "aria-hidden": true });
}

const partName = (i) => el(`span.swatch.${ACTIVITIES[i]}`, PART_NAMES[i]);
