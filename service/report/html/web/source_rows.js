// Lines in the order of their files, with the text around them.
//
// A row is a line's id, a { heading, remark }, or a { line, text } that has no cost.

/** `ids` are the lines of one file, and `found` is what the command line added of it. */
function fileRows(run, name, ids, found) {
  const numbers = run.tables.line.line;
  const known = found?.lines ?? new Map();
  const costed = new Set(known.size > 0 ? ids.map((id) => numbers[id]) : []);
  const context = [...known].filter(([line]) => !costed.has(line));
  const numberOf = (row) => row.line ?? numbers[row];
  const rows = ids.concat(context.map(([line, text]) => ({ file: name, line, text })));
  rows.sort((a, b) => numberOf(a) - numberOf(b));
  const hasText = known.size > 0 || ids.some((id) => run.tables.line.code[id]);
  const remark = found?.hasChanged
    ? "changed since it was compiled; this is what was recorded"
    : !hasText && "for the text, export with --source-root";
  const follows = (row, i) => i === 0 || numberOf(rows[i - 1]) + 1 === numberOf(row);
  const withGaps = (row, i) => (follows(row, i) ? row : [{ line: "⋮", text: "" }, row]);
  return { heading: name, remark, rows: known.size > 0 ? rows.flatMap(withGaps) : rows };
}

/** Costliest file first. A file that has nothing under the filters is left out. */
function sourceSections(view) {
  const { run } = view;
  const lines = run.tables.line;
  const weights = view.weightsOf("line");
  const groups = view.groupsOf("line");
  const files = new Map();
  const functions = [];
  for (let id = 0; id < lines.count; ++id) {
    if (!run.isFunction(id)) entry(files, lines.file[id], () => []).push(id);
    else if (groups.has(id)) functions.push(id);
  }
  const isWanted = (id) =>
    groups.has(id) ||
    (view.keepsUnrun && lines.node[id] !== NO_ROW) ||
    lines.statement[id] !== NO_ROW;
  const sections = [...files]
    .filter(([, ids]) => ids.some(isWanted))
    .map(([file, ids]) => ({ name: run.strings[file], ids, weight: sum(ids, (id) => weights[id]) }))
    .sort((a, b) => b.weight - a.weight)
    .map(({ name, ids }) => fileRows(run, name, ids, run.files.get(name)));
  functions.sort((a, b) => weights[b] - weights[a]);
  return [
    ...sections,
    { heading: "Whole functions", remark: "their lines are not recorded", rows: functions },
  ];
}

function sourceRows(sections, search) {
  const isFound = (row) =>
    typeof row === "number"
      ? search.found.line[row]
      : row.file && search.matches(`${row.file}:${row.line} ${row.text}`);
  return sections.flatMap(({ heading, remark, rows }) => {
    const kept = search ? rows.filter(isFound) : rows;
    return kept.length > 0 ? [{ heading, remark }].concat(kept) : [];
  });
}
