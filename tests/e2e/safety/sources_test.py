"""Which source files are read, and shown."""

import json
import shutil

import pytest

SECRET = "made-up-key"


@pytest.fixture
def shown(opblame, tmp_path, monkeypatch):
    """Whether a profile in got/ that names a file gets its text shown, when run in here/."""
    for name in ("here", "got", "away"):
        (tmp_path / name).mkdir()
        for file in ("settings.py", "id_key"):
            (tmp_path / name / file).write_text(SECRET)
    (tmp_path / "got/settings.py").unlink()
    (tmp_path / "away/private.py").write_text(SECRET)
    monkeypatch.chdir(tmp_path / "here")

    def shown(file, *options, env=None):
        nodes = [
            {"kind": "NODE_KIND_SOURCE_LINE", "file": str(file), "line": 1},
            {"kind": "NODE_KIND_KERNEL", "text": "k", "timings": [{"total_ns": 5}]},
        ]
        run = {"api_version": "opblame.run/v1", "nodes": nodes, "steps": [{"from": 0, "to": 1}]}
        (tmp_path / "got/run.json").write_text(json.dumps(run))
        opblame.run("export", "../got", "--format=html", "--out=../out", *options, env=env)
        is_in_page = SECRET in (tmp_path / "out/profile.html").read_text()
        text = opblame.text("blame", "../got", "--by=line", *options, env=env)
        assert (SECRET in text) == is_in_page
        return is_in_page

    return shown


def test_only_source_below_known_folders_is_read(shown, tmp_path):
    private = tmp_path / "away/private.py"
    assert shown("/app/settings.py")
    assert not shown("id_key")
    assert not shown(private)
    assert not shown("../away/private.py")
    assert shown(private, env={"VIRTUAL_ENV": str(private.parent)})
    assert shown(private, "--source-root", private.parent)


@pytest.mark.parametrize("target", ["away/private.py", "here/id_key"])
def test_a_link_leads_no_further(shown, tmp_path, target):
    (tmp_path / "got/model.py").symlink_to(tmp_path / target)
    assert not shown("model.py")
    assert not shown("model.py", "--source-root", "../got")


@pytest.mark.parametrize("edit", ["none", "shifted", "another model"])
def test_source_is_shown_only_if_it_fits_the_recorded_functions(opblame, example, edit):
    run = example("jax")
    if edit == "shifted":
        (run / "model.py").write_text("import os\n" * 3 + (run / "model.py").read_text())
    if edit == "another model":
        shutil.copyfile("examples/inductor/model.py", run / "model.py")
    text = opblame.text("blame", run, "--by", "line", "--top", 1)
    assert ("def " in text, "has changed" in text) == (edit == "none", edit != "none")


def test_a_helper_beside_a_block_does_not_hold_its_lines(opblame, tmp_path):
    source = "def f(x):\n  def g(v):\n    return v\n  with scope():\n    y = g(x)\n"
    (tmp_path / "net.py").write_text(source)
    nodes = [
        {"kind": "NODE_KIND_SOURCE_LINE", "file": "net.py", "line": 5, "function": "f"},
        {"kind": "NODE_KIND_KERNEL", "text": "k", "timings": [{"total_ns": 5}]},
    ]
    run = {"api_version": "opblame.run/v1", "nodes": nodes, "steps": [{"from": 0, "to": 1}]}
    (tmp_path / "run.json").write_text(json.dumps(run))
    assert "y = g(x)" in opblame.text("blame", tmp_path, "--by", "line")
