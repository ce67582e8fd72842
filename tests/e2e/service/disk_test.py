"""The SQLite store as a file: who may read it, and the space that it takes."""

import gzip
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.e2e.service.runs import numbered, save
from tests.support.servers import failure, wait_until

EXAMPLE = "examples/ascend"


def modes(folder):
    return {path.name: path.stat().st_mode & 0o777 for path in folder.rglob("*")}


def wide(count):
    """Each kernel takes a kilobyte, and has traits of its own."""
    nodes = ",".join(
        f'{{"kind": "NODE_KIND_KERNEL", "text": "k{i:0500}", "op_type": "t{i:0500}"}}'
        for i in range(count)
    )
    text = f'{{"api_version": "opblame.run/v1", "format": "test", "nodes": [{nodes}]}}'
    return {"run.json": text.encode()}


def test_a_new_store_is_private(serve, tmp_path):
    umask = os.umask(0)
    try:
        serve("--db", tmp_path / "home/a/b/db").client().upload(numbered(1), name="a")
    finally:
        os.umask(umask)
    files = dict.fromkeys(["db", "db-wal", "db-shm"], 0o600)
    assert modes(tmp_path / "home") == {"a": 0o700, "b": 0o700, **files}


def test_only_the_default_store_is_made_private_again(opblame, tmp_path):
    for folder, options, expected in [
        (tmp_path / "home/.local/share/opblame", [], (0o700, 0o600)),
        (tmp_path / "team", ["--db", tmp_path / "team/runs.db"], (0o775, 0o664)),
    ]:
        opblame.run("import", EXAMPLE, "--name", "a", *options)
        folder.chmod(0o775)
        (folder / "runs.db").chmod(0o664)
        opblame.run("runs", *options)
        assert (folder.stat().st_mode & 0o777, modes(folder)["runs.db"]) == expected


@pytest.fixture
def small_disk(opblame, tmp_path):
    """A disk of 3 MiB that only `opblame` sees, with the store `db` on it."""
    folder = tmp_path / "small"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=3m none "$0" && echo mounted && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, folder], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a disk")
        wrapper = tmp_path / "opblame"
        enter = f"nsenter -t {holder.pid} -U -m -w --preserve-credentials"
        wrapper.write_text(f'#!/bin/sh\nexec {enter} "{opblame.binary}" "$@"\n')
        wrapper.chmod(0o755)
        opblame.binary = str(wrapper)
        yield SimpleNamespace(
            db=folder / "runs.db",
            used=lambda: shutil.disk_usage(f"/proc/{holder.pid}/root{folder}").used,
        )


# The first fits the log, but not the file as well.
@pytest.mark.parametrize("count", [2000, 10_000])
def test_a_failed_import_gives_its_space_back(opblame, serve, small_disk, tmp_path, count):
    at = ["--db", small_disk.db]
    opblame.run("import", EXAMPLE, "--name", "kept", *at)
    before = small_disk.used()
    large = save(wide(count), tmp_path / "large")
    assert "make room" in opblame.error("import", large, "--name", "large", *at)
    assert small_disk.used() == before

    client = serve(*at).client()
    before = small_disk.used()
    assert failure(client.upload, wide(count), name="large")[0] == "RESOURCE_EXHAUSTED"
    assert small_disk.used() == before
    client.upload(wide(500), name="next")
    opblame.run("runs", "--delete", "kept", *at)
    assert client.names() == ["next"]


@pytest.mark.parametrize("is_old", [False, True])
def test_deleting_and_replacing_shrink_the_file(serve, tmp_path, is_old):
    db = tmp_path / "store/runs.db"
    db.parent.mkdir()
    if is_old:
        old = Path("tests/e2e/released/1.0.0/store.db.gz")
        db.write_bytes(gzip.decompress(old.read_bytes()))
    client = serve("--db", db).client()
    for remove in (
        lambda: client.call("runs", "DeleteRun", name="large"),
        lambda: client.upload(numbered(1), name="large", replace=True),
    ):
        client.upload(wide(4000), name="large")
        client.upload(numbered(2), name="later", replace=True)
        before = db.stat().st_size
        remove()
        wait_until(lambda before=before: db.stat().st_size < before - 3_000_000)
        assert client.kernels("later").total_ns == 20


def test_a_copy_beside_an_idle_server_has_every_run(serve, tmp_path):
    client = serve("--db", tmp_path / "runs.db").client()
    for name in "ab":
        client.upload(numbered(1), name=name)
    wait_until(lambda: (tmp_path / "runs.db-wal").stat().st_size == 0)
    with closing(sqlite3.connect(shutil.copy(tmp_path / "runs.db", tmp_path / "copy"))) as copy:
        assert copy.execute("SELECT name FROM runs").fetchall() == [("a",), ("b",)]
