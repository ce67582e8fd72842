"""What 1.0.0 wrote opens whole."""

import json
import shutil
import subprocess

import pytest

from tests.support.answers import has_all_of
from tests.support.postgres import Postgres

NAMES = ["ascend", "inductor", "tensorrt", "xla"]


@pytest.fixture
def released(shared):
    return shared / "released/1.0.0"


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, released, tmp_path):
    if request.param == "sqlite":
        yield shutil.copyfile(released / "store.db", tmp_path / "store.db")
        return
    with Postgres() as server:
        address = server.new_database()
        subprocess.run([*server.psql(address), "-f", released / "store.pg.sql"], check=True)
        yield address


def check(opblame, released, name, run, *where):
    for command, suffix in ((["kernels", "--json"], "kernels"), (["save"], "run")):
        expected = json.loads((released / f"{name}.{suffix}.json").read_text())
        assert has_all_of(json.loads(opblame.text(*command, run, *where)), expected), command
    opblame.run("diff", released / f"{name}.lock", run, *where)


def test_a_store(opblame, released, store):
    for name in NAMES:
        check(opblame, released, name, f"run:{name}", "--db", store)


@pytest.mark.parametrize("form", ["json", "pb"])
@pytest.mark.parametrize("name", NAMES)
def test_a_run_file(opblame, released, name, form):
    check(opblame, released, name, released / f"{name}.run.{form}")


@pytest.mark.parametrize(
    ("name", "example"), [("ascend", "ascend"), ("inductor", "inductor"), ("xla", "jax")]
)
def test_a_lock_still_passes_on_its_profile(opblame, released, name, example):
    opblame.run("diff", released / f"{name}.lock", f"examples/{example}")
