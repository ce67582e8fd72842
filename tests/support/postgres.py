"""A PostgreSQL server of a test's own, on loopback."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

PASSWORD = "s3cret-of-the-database"


def _parents():
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            yield int(path.name), int((path / "stat").read_bytes().rpartition(b")")[2].split()[1])


class Postgres:
    def __init__(self):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        # It refuses to run as root, and another user cannot enter the test's own folder.
        self.user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            os.chown(self.folder, self.user, -1)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.numbers = itertools.count()
        self._run("initdb", "-U", "opblame", "--pwfile=password", "-A", "scram-sha-256", "-EUTF8")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        subprocess.run(
            [self.programs / program, "-D", "data", *arguments],
            cwd=self.folder,
            user=self.user,
            env={"LC_ALL": "C"},
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def start(self):
        # With this default, a commit is lost in a crash unless the client asks otherwise.
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c synchronous_commit=off"
        self._run("pg_ctl", "start", "--wait", "-t", "120", "-l", "log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    @contextmanager
    def frozen(self):
        """Stops its processes, whose sockets stay open."""
        parent = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        os.kill(parent, signal.SIGSTOP)
        children = [pid for pid, its_parent in _parents() if its_parent == parent]

        def send(number):
            for pid in [*children, parent]:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

        try:
            send(signal.SIGSTOP)
            yield
        finally:
            send(signal.SIGCONT)

    def address(self, database):
        return f"postgresql://opblame:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{next(self.numbers)}"
        self.sql(self.address("postgres"), f"CREATE DATABASE {name}")
        return self.address(name)

    def psql(self, address):
        return [self.programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", address]

    def sql(self, address, statement):
        """The rows, as tuples of text."""
        text = subprocess.check_output([*self.psql(address), "-c", statement], text=True)
        return [tuple(line.split("|")) for line in text.splitlines()]
