"""import and runs, and the store as `sqlite3` sees it."""

import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tools.synthetic.ascend_writer import Writer

EXAMPLE = "examples/ascend"


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def db(opblame, tmp_path):
    path = tmp_path / "new/folder/runs.db"
    opblame.run("import", EXAMPLE, "--name", "base", "--db", path)
    return path


@pytest.mark.parametrize("command", [["kernels"], ["blame"], ["why", "Softmax"], ["records"]])
def test_a_run_answers_as_its_capture_does(opblame, db, command):
    assert opblame.json(*command, "run:base", "--db", db) == opblame.json(*command, EXAMPLE)


def test_the_default_store_is_made_only_by_writing(opblame, tmp_path):
    assert opblame.json("runs")["runs"] == []
    assert "there is no run named `a`" in opblame.error("kernels", "run:a")
    assert not list((tmp_path / "home").iterdir())
    opblame.run("import", EXAMPLE, "--name", "a")
    assert (tmp_path / "home/.local/share/opblame/runs.db").exists()


def test_import_replace_and_delete(opblame, db):
    assert "`base` already" in opblame.error("import", EXAMPLE, "--name", "base", "--db", db)
    opblame.run("import", EXAMPLE, "--name", "base", "--replace", "--db", db)
    [run] = opblame.json("runs", "--db", db)["runs"]
    assert (run["name"], run["kernel_count"], run["fusion_count"]) == ("base", "16", "9")
    assert opblame.json("runs", "base", "--db", db)["models"] == ["decoder"]
    opblame.run("runs", "--delete", "base", "--db", db)
    for (table,) in sql(db, "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%run_id%'"):
        assert sql(db, f"SELECT * FROM {table}") == []
    assert "no run named" in opblame.error("runs", "--delete", "base", "--db", db)


def test_a_failed_import_leaves_the_old_run(opblame, db):
    before = opblame.json("kernels", "run:base", "--db", db)
    fail = "SELECT RAISE(ABORT, 'simulated')"
    sql(db, f"CREATE TRIGGER fail BEFORE INSERT ON lists BEGIN {fail}; END")
    assert "simulated" in opblame.error(
        "import", EXAMPLE, "--name", "base", "--replace", "--db", db
    )
    assert opblame.json("kernels", "run:base", "--db", db) == before


def test_problems_and_odd_names_are_kept(opblame, tmp_path):
    writer = Writer()
    writer.fusion("'); DROP TABLE runs;--", ["a\0b"], (2**64 - 2**31, 0, 0, 0))
    capture = writer.save(tmp_path / "PROF_1")
    opblame.run("import", capture, "--name", "it's", "--strict", status=1)
    assert opblame.json("runs")["runs"] == []
    opblame.run("import", capture, "--name", "it's")
    assert opblame.json("records", "run:it's") == opblame.json("records", capture)
    opblame.run("kernels", "run:it's", "--strict", status=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", "schema version 99"),
        ("PRAGMA application_id = 0", "another program's database"),
    ],
)
def test_a_store_that_is_not_ours_is_refused_untouched(opblame, db, change, message):
    sql(db, change)
    before = db.read_bytes()
    assert message in opblame.error("import", EXAMPLE, "--name", "b", "--db", db)
    assert db.read_bytes() == before


def test_a_restored_backup_gets_its_log_back(opblame, db, tmp_path):
    copy = tmp_path / "copy.db"
    sql(db, f"VACUUM INTO '{copy}'")
    assert sql(copy, "PRAGMA journal_mode") == [("delete",)]
    opblame.run("import", EXAMPLE, "--name", "b", "--db", copy)
    assert sql(copy, "PRAGMA journal_mode") == [("wal",)]


def test_a_damaged_store_is_a_failure_and_no_finding(opblame, db):
    with db.open("r+b") as file:
        file.seek(16384)
        file.write(b"\xff" * 3 * 16384)
    message = opblame.error("import", EXAMPLE, "--name", "b", "--strict", "--db", db)
    assert "restore it from a backup" in message


def test_one_who_may_not_write_leaves_nothing_beside_the_store(opblame, db):
    db.chmod(0o444)
    # Root may write anything, unless it gives that up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*prefix, opblame.binary, "runs", "--db", db]
    assert "you may not write" in subprocess.run(command, capture_output=True, text=True).stderr
    assert list(db.parent.iterdir()) == [db]


def test_a_run_refuses_what_needs_the_capture(opblame, db):
    message = opblame.error("records", "run:base", "--family", "task_track", "--db", db)
    assert "only a raw Ascend capture has" in message


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("kernels JOIN members USING (run, node_id) WHERE run = 'a'", 6000),
        ("nodes JOIN steps ON steps.run_id = nodes.run_id AND to_node = nodes.id", 6000),
        ("nodes JOIN fusion_records AS r ON r.run_id = nodes.run_id AND node_id = nodes.id", 2000),
    ],
)
def test_joins_of_the_views_are_not_quadratic(opblame, tmp_path, query, count):
    writer = Writer()
    for i in range(2000):
        writer.fusion(f"fused_{i}", [f"op_{i}_{j}" for j in range(3)])
    opblame.run("import", writer.save(tmp_path / "PROF_1"), "--name", "a", "--db", tmp_path / "db")
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.set_progress_handler(lambda: True, 4_000_000)  # Instructions, not time.
        assert connection.execute(f"SELECT count(*) FROM {query}").fetchall() == [(count,)]
