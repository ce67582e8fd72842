"""Stores that released versions wrote. Each holds the runs of runs.json.gz."""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.answers import has_all_of

STORES = Path("tests/e2e/service/stores")
GRAPH = ["nodes", "steps", "kernels", "members", "kernel_stats", "kernel_memory"]
DOCUMENTED = [*GRAPH, "ranks", "fusion_records", "problems", "notes"]


def contents(path, like=None):
    """Each documented view's columns and rows. With `like`, only the columns that it has."""
    found = {}
    with closing(sqlite3.connect(path)) as connection:
        for name in DOCUMENTED:
            columns = ", ".join(like[name][0]) if like else "*"
            cursor = connection.execute(f"SELECT {columns} FROM {name}")
            found[name] = [column[0] for column in cursor.description], sorted(cursor, key=repr)
    return found


def check_runs(opblame, db):
    """Returns their names."""
    runs = json.loads(gzip.decompress((STORES / "runs.json.gz").read_bytes()))
    assert [run["name"] for run in opblame.json("runs", "--db", db)["runs"]] == sorted(runs)
    for name, run in runs.items():
        assert has_all_of(json.loads(opblame.text("save", f"run:{name}", "--db", db)), run)
    return list(runs)


@pytest.mark.parametrize("fixture", sorted(STORES.glob("*.sql.gz")), ids=lambda path: path.name)
def test_an_old_postgres_store_opens_whole(opblame, postgres, fixture):
    db = postgres.new_database()
    subprocess.run(postgres.psql(db), input=gzip.decompress(fixture.read_bytes()), check=True)
    check_runs(opblame, db)
    opblame.run("import", "examples/ascend", "--name", "new", "--db", db)


@pytest.mark.parametrize("fixture", sorted(STORES.glob("*.db.gz")), ids=lambda path: path.name)
def test_an_old_store_opens_whole(opblame, tmp_path, fixture):
    db = tmp_path / "runs.db"
    db.write_bytes(gzip.decompress(fixture.read_bytes()))
    before = contents(db)
    runs = check_runs(opblame, db)
    assert contents(db, before) == before

    opblame.run("import", "examples/ascend", "--name", "ascend", "--rank", 1, "--db", db)
    assert opblame.json("runs", "ascend", "--db", db)["run"]["kernel_count"] == "16"
    for name in runs:
        opblame.run("runs", name, "--delete", "--db", db)
    assert not any(rows for _, rows in contents(db).values())


def test_what_a_full_disk_left_in_an_old_store_joins_no_run(opblame, tmp_path):
    db = tmp_path / "runs.db"
    db.write_bytes(gzip.decompress((STORES / "version_2.db.gz").read_bytes()))
    with closing(sqlite3.connect(db)) as connection, connection:
        [(next_id,)] = connection.execute("SELECT max(id) + 1 FROM runs")
        row = "?, 0, 'kernel', '', '', '', '', '', '', 0"
        connection.execute(f"INSERT INTO node_traits VALUES ({row})", [next_id])
    opblame.run("import", "examples/ascend", "--name", "new", "--db", db)


def test_a_migration_that_fails_changes_nothing(opblame, tmp_path):
    db = tmp_path / "runs.db"
    db.write_bytes(gzip.decompress((STORES / "version_2.db.gz").read_bytes()))
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("CREATE TABLE frames (in_the_way)")
    before = db.read_bytes()
    assert "frames already exists" in opblame.error("runs", "--db", db)
    assert db.read_bytes() == before
