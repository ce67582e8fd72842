#include <array>

#include "service/store/schema.h"

namespace opblame::store {
namespace {

constexpr const char* kVersion1 = R"sql(
CREATE TABLE runs (
  id            INTEGER PRIMARY KEY AUTOINCREMENT,
  name          TEXT NOT NULL UNIQUE,
  format        TEXT NOT NULL,
  import_time   TEXT NOT NULL,
  rank_count    INTEGER NOT NULL,
  kernel_count  INTEGER NOT NULL,
  fusion_count  INTEGER NOT NULL,
  total_ns      INTEGER NOT NULL,
  problem_count INTEGER NOT NULL
);
CREATE TABLE ranks (
  run_id      INTEGER NOT NULL,
  rank        INTEGER NOT NULL,
  source      TEXT NOT NULL,
  host        TEXT NOT NULL,
  device      INTEGER NOT NULL,
  chip        TEXT NOT NULL,
  total_ns    INTEGER NOT NULL,
  unjoined_ns INTEGER NOT NULL,
  PRIMARY KEY (run_id, rank)
) WITHOUT ROWID;
CREATE TABLE nodes (
  run_id      INTEGER NOT NULL,
  id          INTEGER NOT NULL,
  kind        TEXT NOT NULL,  -- line, statement, operator or kernel
  text        TEXT NOT NULL,
  op_type     TEXT NOT NULL,
  role        TEXT NOT NULL,  -- fusion, single, renamed, inserted, or empty
  model       TEXT NOT NULL,
  compilation TEXT NOT NULL,
  module      TEXT NOT NULL,
  match_key   TEXT,           -- NULL where it equals text
  file        TEXT NOT NULL,
  line        INTEGER NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE steps (
  run_id    INTEGER NOT NULL,
  id        INTEGER NOT NULL,
  from_node INTEGER NOT NULL,
  to_node   INTEGER NOT NULL,
  pass      TEXT NOT NULL,
  inferred  INTEGER NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE kernel_stats (
  run_id    INTEGER NOT NULL,
  rank      INTEGER NOT NULL,
  node_id   INTEGER NOT NULL,
  run_count INTEGER NOT NULL,
  total_ns  INTEGER NOT NULL,
  min_ns    INTEGER NOT NULL,
  max_ns    INTEGER NOT NULL,
  PRIMARY KEY (run_id, rank, node_id)
) WITHOUT ROWID;
CREATE TABLE kernel_memory (
  run_id          INTEGER NOT NULL,
  node_id         INTEGER NOT NULL,
  input_bytes     INTEGER NOT NULL,
  output_bytes    INTEGER NOT NULL,
  weight_bytes    INTEGER NOT NULL,
  workspace_bytes INTEGER NOT NULL,
  total_bytes     INTEGER NOT NULL,
  PRIMARY KEY (run_id, node_id)
) WITHOUT ROWID;
CREATE TABLE fusion_records (
  run_id          INTEGER NOT NULL,
  id              INTEGER NOT NULL,
  node_id         INTEGER NOT NULL,  -- the kernel, which has the name, model and operators
  rank            INTEGER NOT NULL,
  level           INTEGER NOT NULL,
  type            TEXT NOT NULL,
  thread_id       INTEGER NOT NULL,
  timestamp_ticks INTEGER NOT NULL,
  time_ns         INTEGER NOT NULL,
  model_id        INTEGER,
  input_bytes     INTEGER NOT NULL,  -- as recorded: a size that overflowed there is negative
  output_bytes    INTEGER NOT NULL,
  weight_bytes    INTEGER NOT NULL,
  workspace_bytes INTEGER NOT NULL,
  total_bytes     INTEGER NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE problems (
  run_id       INTEGER NOT NULL,
  id           INTEGER NOT NULL,
  kind         TEXT NOT NULL,
  count        INTEGER NOT NULL,
  message      TEXT NOT NULL,
  file         TEXT NOT NULL,
  offset_bytes INTEGER,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE notes (
  run_id INTEGER NOT NULL,
  id     INTEGER NOT NULL,
  text   TEXT NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;

CREATE TRIGGER delete_run AFTER DELETE ON runs BEGIN
  DELETE FROM ranks WHERE run_id = old.id;
  DELETE FROM nodes WHERE run_id = old.id;
  DELETE FROM steps WHERE run_id = old.id;
  DELETE FROM kernel_stats WHERE run_id = old.id;
  DELETE FROM kernel_memory WHERE run_id = old.id;
  DELETE FROM fusion_records WHERE run_id = old.id;
  DELETE FROM problems WHERE run_id = old.id;
  DELETE FROM notes WHERE run_id = old.id;
END;

CREATE VIEW kernels AS
  SELECT runs.name AS run, nodes.id AS node_id, model, text AS name, op_type, role,
         coalesce(timing.run_count, 0) AS run_count, coalesce(timing.total_ns, 0) AS total_ns,
         min_ns, max_ns, input_bytes, output_bytes, weight_bytes, workspace_bytes, total_bytes
  FROM runs
  JOIN nodes ON nodes.run_id = runs.id AND kind = 'kernel'
  LEFT JOIN (SELECT run_id, node_id, sum(run_count) AS run_count, sum(total_ns) AS total_ns,
                    min(min_ns) AS min_ns, max(max_ns) AS max_ns
             FROM kernel_stats GROUP BY run_id, node_id) AS timing
    ON timing.run_id = runs.id AND timing.node_id = nodes.id
  LEFT JOIN kernel_memory ON kernel_memory.run_id = runs.id AND kernel_memory.node_id = nodes.id;
CREATE VIEW members AS
  SELECT runs.name AS run, kernel.id AS node_id, kernel.model, kernel.text AS kernel,
         member.text AS member, member.module, inferred
  FROM runs
  JOIN steps ON steps.run_id = runs.id
  JOIN nodes AS kernel ON kernel.run_id = runs.id AND kernel.id = to_node
  JOIN nodes AS member ON member.run_id = runs.id AND member.id = from_node
  WHERE kernel.kind = 'kernel' AND member.kind = 'operator';
)sql";

// A row costs a microsecond, so the long lists are packed as JSON, and nodes share what they have
// in common. Views stand where version 1 has those tables.
constexpr const char* kVersion2 = R"sql(
ALTER TABLE runs ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN request_id TEXT NOT NULL DEFAULT '';
CREATE TABLE node_traits (
  run_id      INTEGER NOT NULL,
  id          INTEGER NOT NULL,
  kind        TEXT NOT NULL,  -- line, statement, operator or kernel
  op_type     TEXT NOT NULL,
  role        TEXT NOT NULL,  -- fusion, single, renamed, inserted, or empty
  model       TEXT NOT NULL,
  compilation TEXT NOT NULL,
  module      TEXT NOT NULL,
  file        TEXT NOT NULL,
  line        INTEGER NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE node_rows (
  run_id          INTEGER NOT NULL,
  id              INTEGER NOT NULL,
  traits_id       INTEGER NOT NULL,
  text            TEXT NOT NULL,
  match_key       TEXT,     -- NULL where it equals text
  input_bytes     INTEGER,  -- all five are NULL where they are not known
  output_bytes    INTEGER,
  weight_bytes    INTEGER,
  workspace_bytes INTEGER,
  total_bytes     INTEGER,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE lists (
  run_id     INTEGER NOT NULL,
  name       TEXT NOT NULL,     -- the view that unpacks it
  part       INTEGER NOT NULL,  -- the rank for kernel_stats, and otherwise 0
  first_id   INTEGER NOT NULL,
  item_count INTEGER NOT NULL,
  items      TEXT NOT NULL,     -- a JSON array of arrays
  PRIMARY KEY (run_id, name, part, first_id)
);

INSERT INTO node_traits
  SELECT run_id, id, kind, op_type, role, model, compilation, module, file, line FROM nodes;
INSERT INTO node_rows
  SELECT nodes.run_id, id, id, text, match_key,
         input_bytes, output_bytes, weight_bytes, workspace_bytes, total_bytes
  FROM nodes LEFT JOIN kernel_memory ON kernel_memory.run_id = nodes.run_id AND node_id = id;
INSERT INTO lists
  SELECT run_id, 'steps', 0, id, 1,
         json_array(json_array(id, to_node, pass, inferred, json_array(from_node)))
  FROM steps;
INSERT INTO lists
  SELECT run_id, 'kernel_stats', rank, 0, count(*),
         json_group_array(json_array(node_id, run_count, total_ns, min_ns, max_ns))
  FROM kernel_stats GROUP BY run_id, rank;
INSERT INTO lists
  SELECT run_id, 'fusion_records', 0, id, 1,
         json_array(json_array(node_id, rank, level, type, thread_id, timestamp_ticks, time_ns,
           model_id, input_bytes, output_bytes, weight_bytes, workspace_bytes, total_bytes))
  FROM fusion_records;

DROP TRIGGER delete_run;
DROP TABLE nodes;
DROP TABLE steps;
DROP TABLE kernel_stats;
DROP TABLE kernel_memory;
DROP TABLE fusion_records;

CREATE TRIGGER delete_run AFTER DELETE ON runs BEGIN
  DELETE FROM ranks WHERE run_id = old.id;
  DELETE FROM node_traits WHERE run_id = old.id;
  DELETE FROM node_rows WHERE run_id = old.id;
  DELETE FROM lists WHERE run_id = old.id;
  DELETE FROM problems WHERE run_id = old.id;
  DELETE FROM notes WHERE run_id = old.id;
END;

-- The planner takes each array for a few rows, and would unpack it again for every row of a join.
-- DISTINCT makes it unpack once and index the result, which needs the casts. CROSS JOIN fixes the
-- order of a join.
CREATE VIEW nodes AS
  SELECT node.run_id, node.id, kind, text, op_type, role, model, compilation, module, match_key,
         file, line
  FROM node_rows AS node
  CROSS JOIN node_traits AS traits ON traits.run_id = node.run_id AND traits.id = traits_id;
CREATE VIEW kernel_memory AS
  SELECT run_id, id AS node_id, input_bytes, output_bytes, weight_bytes, workspace_bytes,
         total_bytes
  FROM node_rows WHERE total_bytes IS NOT NULL;
CREATE VIEW steps AS
  SELECT DISTINCT run_id,
         CAST(json_extract(item.value, '$[0]') + parent.key AS INTEGER) AS id,
         CAST(parent.value AS INTEGER) AS from_node,
         CAST(json_extract(item.value, '$[1]') AS INTEGER) AS to_node,
         CAST(json_extract(item.value, '$[2]') AS TEXT) AS pass,
         CAST(json_extract(item.value, '$[3]') AS INTEGER) AS inferred
  FROM lists, json_each(items) AS item, json_each(item.value, '$[4]') AS parent
  WHERE name = 'steps';
CREATE VIEW kernel_stats AS
  SELECT DISTINCT run_id, part AS rank,
         CAST(json_extract(value, '$[0]') AS INTEGER) AS node_id,
         CAST(json_extract(value, '$[1]') AS INTEGER) AS run_count,
         CAST(json_extract(value, '$[2]') AS INTEGER) AS total_ns,
         CAST(json_extract(value, '$[3]') AS INTEGER) AS min_ns,
         CAST(json_extract(value, '$[4]') AS INTEGER) AS max_ns
  FROM lists, json_each(items) WHERE name = 'kernel_stats';
CREATE VIEW fusion_records AS
  SELECT DISTINCT run_id, CAST(first_id + key AS INTEGER) AS id,
         CAST(json_extract(value, '$[0]') AS INTEGER) AS node_id,
         CAST(json_extract(value, '$[1]') AS INTEGER) AS rank,
         CAST(json_extract(value, '$[2]') AS INTEGER) AS level,
         CAST(json_extract(value, '$[3]') AS TEXT) AS type,
         CAST(json_extract(value, '$[4]') AS INTEGER) AS thread_id,
         CAST(json_extract(value, '$[5]') AS INTEGER) AS timestamp_ticks,
         CAST(json_extract(value, '$[6]') AS INTEGER) AS time_ns,
         CAST(json_extract(value, '$[7]') AS INTEGER) AS model_id,
         CAST(json_extract(value, '$[8]') AS INTEGER) AS input_bytes,
         CAST(json_extract(value, '$[9]') AS INTEGER) AS output_bytes,
         CAST(json_extract(value, '$[10]') AS INTEGER) AS weight_bytes,
         CAST(json_extract(value, '$[11]') AS INTEGER) AS workspace_bytes,
         CAST(json_extract(value, '$[12]') AS INTEGER) AS total_bytes
  FROM lists, json_each(items) WHERE name = 'fusion_records';

DROP VIEW kernels;
DROP VIEW members;
CREATE VIEW kernels AS
  SELECT run, node_id, model, text AS name, op_type, role,
         coalesce(sum(json_extract(stats, '$[1]')), 0) AS run_count,
         coalesce(sum(json_extract(stats, '$[2]')), 0) AS total_ns,
         min(json_extract(stats, '$[3]')) AS min_ns, max(json_extract(stats, '$[4]')) AS max_ns,
         input_bytes, output_bytes, weight_bytes, workspace_bytes, total_bytes
  FROM (SELECT runs.name AS run, run_id, node_rows.id AS node_id, NULL AS stats
        FROM runs CROSS JOIN node_rows ON run_id = runs.id
        UNION ALL
        SELECT runs.name, run_id, CAST(json_extract(value, '$[0]') AS INTEGER), value
        FROM runs CROSS JOIN lists ON run_id = runs.id AND lists.name = 'kernel_stats'
        CROSS JOIN json_each(items)) AS item
  CROSS JOIN node_rows AS node ON node.run_id = item.run_id AND node.id = node_id
  CROSS JOIN node_traits AS traits ON traits.run_id = node.run_id AND traits.id = traits_id
  WHERE kind = 'kernel' GROUP BY run, node_id;
CREATE VIEW members AS
  SELECT run, node_id, model, kernel, member, module, inferred FROM (
    SELECT DISTINCT runs.name AS run, kernel.id AS node_id, kernel.model, kernel.text AS kernel,
           member.text AS member, member.module, json_extract(item.value, '$[3]') AS inferred,
           json_extract(item.value, '$[0]') + parent.key AS step_id
    FROM runs
    CROSS JOIN lists ON lists.run_id = runs.id AND lists.name = 'steps'
    CROSS JOIN json_each(items) AS item
    CROSS JOIN nodes AS kernel
      ON kernel.run_id = runs.id AND kernel.id = json_extract(item.value, '$[1]')
    CROSS JOIN json_each(item.value, '$[4]') AS parent
    CROSS JOIN nodes AS member ON member.run_id = runs.id AND member.id = parent.value
    WHERE kernel.kind = 'kernel' AND member.kind = 'operator');
)sql";

}  // namespace

std::span<const char* const> SqliteMigrations() {
  static constexpr std::array kMigrations = {kVersion1, kVersion2};
  return kMigrations;
}

}  // namespace opblame::store
