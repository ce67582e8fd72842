import itertools
import sqlite3
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.support.postgres import Postgres
from tests.support.servers import Server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """An empty store of each kind: its `location`, and `sql`, which gives rows of text."""
    if request.param == "postgres":
        server = request.getfixturevalue("postgres")
        address = server.new_database()
        return SimpleNamespace(
            kind="postgres", location=address, sql=lambda text: server.sql(address, text)
        )

    def sql(text):
        with closing(sqlite3.connect(tmp_path / "runs.db")) as connection, connection:
            rows = connection.execute(text).fetchall()
        return [tuple("" if cell is None else str(cell) for cell in row) for row in rows]

    return SimpleNamespace(kind="sqlite", location=tmp_path / "runs.db", sql=sql)


@pytest.fixture
def serve(opblame, proto, tmp_path):
    """Starts servers, each of which must exit cleanly unless the test kills it."""
    numbers = itertools.count()
    with ExitStack() as stack:

        def serve(*arguments, env=None):
            log = tmp_path / f"server_{next(numbers)}.log"
            server = Server(opblame, proto, log, *arguments, env=env)
            stack.callback(server.stop)
            return server

        yield serve


@pytest.fixture
def gate():
    """An event for uploads to stall on, which is set at the latest when the test ends."""
    event = threading.Event()
    yield event
    event.set()
