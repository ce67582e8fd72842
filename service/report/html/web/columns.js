// Tables by column, as table.cc writes them. A large run so needs no object for each row.

const NO_ROW = -1;

function readColumn(data, count) {
  if (Array.isArray(data)) return new Float64Array(data);
  const column = new Int32Array(count);
  if (typeof data === "number") return column.fill(data);
  const { differences } = data;
  for (let row = 0, value = 0; row < count; ++row) {
    value += differences[row];
    column[row] = value;
  }
  return column;
}

function readTable({ count, columns }) {
  const table = { count };
  for (const [name, data] of Object.entries(columns)) table[name] = readColumn(data, count);
  return table;
}

/** The rows of a table of `count` that `isWanted`. */
function rowsThat(count, isWanted) {
  const rows = [];
  for (let row = 0; row < count; ++row) if (isWanted(row)) rows.push(row);
  return rows;
}

/** `rows` by their value in `column`, which is below `count`. Each group keeps their order. */
class Groups {
  constructor(rows, column, count) {
    const starts = new Int32Array(count + 1);
    for (const row of rows) if (column[row] !== NO_ROW) ++starts[column[row] + 1];
    for (let group = 0; group < count; ++group) starts[group + 1] += starts[group];
    const next = starts.slice();
    this.starts = starts;
    this.rows = new Int32Array(starts[count]);
    for (const row of rows) if (column[row] !== NO_ROW) this.rows[next[column[row]]++] = row;
  }

  has(group) {
    return this.starts[group + 1] > this.starts[group];
  }

  /** The rows of the groups from `first`, and before `end`. */
  of(first, end = first + 1) {
    return this.rows.subarray(this.starts[first], this.starts[end]);
  }
}
