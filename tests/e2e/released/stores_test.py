"""Stores that released versions wrote. Each holds the runs of the runs.json.gz beside it."""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.e2e.released.write import RELEASED
from tests.support.answers import has_all_of
from tests.support.postgres import Postgres

RELEASES = sorted(path.parent for path in RELEASED.glob("*/runs.json.gz"))
GRAPH = ["nodes", "steps", "kernels", "members", "kernel_stats", "kernel_memory"]
DOCUMENTED = [*GRAPH, "ranks", "fusion_records", "problems", "notes"]


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


def contents(path, like=None):
    """Each documented view's columns and rows. With `like`, only the columns that it has."""
    found = {}
    with closing(sqlite3.connect(path)) as connection:
        for name in DOCUMENTED:
            columns = ", ".join(like[name][0]) if like else "*"
            cursor = connection.execute(f"SELECT {columns} FROM {name}")
            found[name] = [column[0] for column in cursor.description], sorted(cursor, key=repr)
    return found


def check_runs(opblame, release, db):
    """Returns their names."""
    runs = json.loads(gzip.decompress((release / "runs.json.gz").read_bytes()))
    assert [run["name"] for run in opblame.json("runs", "--db", db)["runs"]] == sorted(runs)
    for name, run in runs.items():
        assert has_all_of(json.loads(opblame.text("save", f"run:{name}", "--db", db)), run)
    return list(runs)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_an_old_postgres_store_opens_whole(opblame, postgres, release):
    db = postgres.new_database()
    dump = gzip.decompress((release / "store.sql.gz").read_bytes())
    subprocess.run(postgres.psql(db), input=dump, check=True)
    check_runs(opblame, release, db)
    opblame.run("import", "examples/ascend", "--name", "new", "--db", db)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_an_old_store_opens_whole(opblame, tmp_path, release):
    db = tmp_path / "runs.db"
    db.write_bytes(gzip.decompress((release / "store.db.gz").read_bytes()))
    before = contents(db)
    runs = check_runs(opblame, release, db)
    assert contents(db, before) == before

    opblame.run("import", "examples/ascend", "--name", "ascend", "--rank", 1, "--db", db)
    assert opblame.json("runs", "ascend", "--db", db)["run"]["kernel_count"] == "16"
    for name in runs:
        opblame.run("runs", name, "--delete", "--db", db)
    assert not any(rows for _, rows in contents(db).values())


def test_what_a_full_disk_left_in_an_old_store_joins_no_run(opblame, tmp_path):
    db = tmp_path / "runs.db"
    db.write_bytes(gzip.decompress((RELEASED / "1.0.0/store.db.gz").read_bytes()))
    with closing(sqlite3.connect(db)) as connection, connection:
        [(next_id,)] = connection.execute("SELECT max(id) + 1 FROM runs")
        row = "?, 0, 'kernel', '', '', '', '', '', '', 0"
        connection.execute(f"INSERT INTO node_traits VALUES ({row})", [next_id])
    opblame.run("import", "examples/ascend", "--name", "new", "--db", db)


def test_a_migration_that_fails_changes_nothing(opblame, tmp_path):
    db = tmp_path / "runs.db"
    db.write_bytes(gzip.decompress((RELEASED / "1.0.0/store.db.gz").read_bytes()))
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("CREATE TABLE frames (in_the_way)")
    before = db.read_bytes()
    assert "frames already exists" in opblame.error("runs", "--db", db)
    assert db.read_bytes() == before
