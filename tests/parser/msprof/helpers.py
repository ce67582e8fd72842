import pytest

from tools.synthetic.ascend_writer import Writer


class Case:
    """A capture being written, and what the command makes of it."""

    def __init__(self, opblame, tmp_path):
        self.writer = Writer()
        self.opblame = opblame
        self.folder = tmp_path / "PROF_1"
        self.out = tmp_path / "out"

    def save(self, slice_bytes=2**21):
        if not self.folder.exists():
            self.writer.save(self.folder, slice_bytes)
        return self.folder

    def kernels(self, *options):
        return self.opblame.json("kernels", self.save(), *options)

    def export(self, form="csv", *options):
        self.opblame.run("export", self.save(), "--out", self.out, "--format", form, *options)
        return self.out

    def times(self, *options):
        return {k["name"]: int(k["total_ns"]) for k in self.kernels(*options)["kernels"]}

    def problems(self):
        return {p["kind"]: int(p["count"]) for p in self.kernels()["problems"]}

    def fusions(self):
        return [r["fusion"] for r in self.opblame.json("records", self.save())["records"]]


@pytest.fixture
def case(opblame, tmp_path):
    return Case(opblame, tmp_path)
