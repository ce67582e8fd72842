// What a search finds. Each word may match a thing itself, or whatever it has a share with.

/** The same for every name that a kernel has in logs and profilers, as in api/kernel_name.cc. */
function plainName(name) {
  const bare = name.replace(/^(void )?%?|\.kd$/g, "");
  const common = /[<(]/.test(bare)
    ? bare
    : bare
        .replace(/:\d+$/, "")
        .replace(/^.*::|^extern_kernels\.(bias_(?=addmm$))?|^graph_\d+_(?=cpp_|triton_)/, "")
        .replace(/^(?:torch\.ops\.\w+|aten)\.(\w+).*|^aoti_torch_[^_]*_(.*?)(?:_out)?$/, "$1$2");
  return common.replaceAll(" ", "").replace(/[.-]/g, "_");
}

/** The kernels whose whole name is `query`, as some tool shows it. */
function kernelsNamed(run, query) {
  const { kernels, aliases, strings } = run;
  const plain = plainName(query);
  // Most names are ruled out by this, which is far quicker.
  const part = plain.split(/[^a-z\d]+/i).reduce((a, b) => (b.length >= a.length ? b : a));
  const hasCallSite = /:\d+$/.test(query);
  const isIt = (text) =>
    text === query || (!hasCallSite && text.includes(part) && plainName(text) === plain);
  const found = rowsThat(aliases.count, (row) => isIt(strings[aliases.name[row]]));
  return [
    ...rowsThat(kernels.count, (id) => isIt(strings[kernels.name[id]])),
    ...found.map((row) => aliases.kernel[row]),
  ];
}

const noFlags = (run) =>
  Object.fromEntries(
    ["kernel", ...ORIGIN_KINDS].map((kind) => [kind, new Uint8Array(run.tables[kind].count)]),
  );

/** The lines at a place such as "model.py:51". */
function linesAt(run, word) {
  const [, file, line] = /^(.*):(\d+)$/.exec(word.toLowerCase()) ?? [];
  if (!line) return [];
  const lines = run.tables.line;
  const isInFile = (id) => run.strings[lines.file[id]].toLowerCase().endsWith(file);
  return rowsThat(lines.count, (id) => lines.line[id] === Number(line) && isInFile(id));
}

/** For each kind, flags the things that have `word` in a text of their own. */
function thingsWith(run, word) {
  const { kernels, aliases, nodes, steps, strings, tables } = run;
  const pattern = patternOf(word);
  const has = new Uint8Array(strings.length);
  for (let id = 1; id < strings.length; ++id) has[id] = pattern.test(strings[id]);
  const inNode = (node) => node !== NO_ROW && has[nodes.name[node]] | has[nodes.type[node]];
  const flags = noFlags(run);
  for (const kind of ORIGIN_KINDS) {
    const { count, name, file, node, statement, code } = tables[kind];
    for (let id = 0; id < count; ++id) {
      const inLine = code && has[file[id]] | has[code[id]] | inNode(statement[id]);
      flags[kind][id] = has[name[id]] | inNode(node[id]) | inLine;
    }
  }
  for (const id of linesAt(run, word)) flags.line[id] = 1;
  for (let id = 0; id < kernels.count; ++id) {
    const inLabels = has[kernels.role[id]] | has[kernels.model[id]];
    flags.kernel[id] = has[kernels.name[id]] | inLabels | inNode(kernels.node[id]);
  }
  for (let row = 0; row < aliases.count; ++row)
    flags.kernel[aliases.kernel[row]] |= has[aliases.name[row]];
  // A kernel's row is also its node's, so this takes in its members.
  for (let step = 0; step < steps.count; ++step) {
    const to = steps.to[step];
    if (kernels.node[to] === to) flags.kernel[to] |= inNode(steps.from[step]);
  }
  return flags;
}

/** Flags all things that have a share with one that is flagged. */
function spreadOverShares(view, flags) {
  const { shares } = view.run;
  const isFound = new Uint8Array(shares.count);
  const columns = Object.entries(flags).map(([kind, has]) => [shares[kind], has]);
  for (const [column, has] of columns)
    for (const share of view.shares)
      if (column[share] !== NO_ROW) isFound[share] |= has[column[share]];
  for (const [column, has] of columns)
    for (const share of view.shares)
      if (isFound[share] && column[share] !== NO_ROW) has[column[share]] = 1;
  return flags;
}

/** Null for no search. `found[kind][id]` says whether a thing matches. */
function searchFor(view, query) {
  const { run } = view;
  const words = wordsOf(query);
  if (words.length === 0) return null;
  const named = kernelsNamed(run, query.trim());
  // The words of a C++ signature would match many others.
  const isWholeName = named.length > 0 && words.length > 1;
  const each = isWholeName ? [noFlags(run)] : words.map((word) => thingsWith(run, word));
  for (const id of named) each[0].kernel[id] = 1;
  const found = each
    .map((flags) => spreadOverShares(view, flags))
    .reduce((all, flags) => {
      for (const kind in all) all[kind] = all[kind].map((has, id) => has & flags[kind][id]);
      return all;
    });
  const isForLine = words.some((word) => linesAt(run, word).length > 0);
  return { found, isForLine, matches: matcher(query) };
}
