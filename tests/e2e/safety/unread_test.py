"""Nothing that looks like a profile is skipped in silence."""

import bz2
import gzip
import lzma
import shutil
import subprocess
import tarfile
import zipfile

import pytest


def piped_through(program):
    return lambda data: subprocess.check_output([program, "-c"], input=data)


COMPRESSIONS = {
    "bz2": bz2.compress,
    "lz4": piped_through("lz4"),
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "xz": lzma.compress,
    "zst": piped_through("zstd"),
}


def compress(path, ending):
    packed = path.with_name(f"{path.name}.{ending}")
    packed.write_bytes(COMPRESSIONS[ending](path.read_bytes()))
    path.unlink()
    return packed


@pytest.mark.parametrize("ending", COMPRESSIONS)
def test_every_compression_is_read(opblame, example, tmp_path, ending):
    expected = opblame.json("kernels", "examples/inductor")
    run = example("inductor")
    archive = shutil.make_archive(tmp_path / "run", "tar", run)
    assert opblame.json("kernels", compress(tmp_path / archive, ending), "--strict") == expected
    packed = compress(run / "trace.json", ending)
    assert opblame.json("kernels", run, "--strict") == expected
    packed.write_bytes(packed.read_bytes()[:-200])
    assert packed.name in opblame.run("kernels", run, "--strict", status=1).stderr


def test_a_compressed_table_is_read(opblame, tmp_path):
    rows = "".join(f"op_{n},AI_CORE,1\n" for n in range(50_000))
    table = f"Op Name,Task Type,Task Duration(us)\n{rows}"
    (tmp_path / "op_summary.csv.gz").write_bytes(gzip.compress(table.encode()))
    assert opblame.json("kernels", tmp_path, "--top", 1)["total_ns"] == "50000000"


@pytest.mark.parametrize("reason", ["it is empty", "No such file", "Git LFS", "gzip data"])
def test_an_unreadable_trace_is_named(opblame, example, reason):
    run = example("inductor")
    trace = run / "trace.json"
    trace.unlink()
    contents = {
        "it is empty": b"",
        "Git LFS": b"version https://git-lfs.x",
        "gzip data": b"\x1f\x8b",
    }
    if reason in contents:
        trace.write_bytes(contents[reason])
    else:
        trace.symlink_to("nowhere")
    warning = opblame.run("kernels", run, "--strict", status=1).stderr
    assert "trace.json is not read" in warning and reason in warning
    assert "trace.json" in opblame.error("lock", run)


def test_the_attribute_files_of_macos_are_no_lost_input(opblame, example, tmp_path):
    run = example("inductor")
    expected = opblame.json("kernels", run)["kernels"]
    for name in ("trace.json", "compile.log.gz", "model.onnx"):
        (run / f"._{name}").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X        ")
    for path in (run, shutil.make_archive(tmp_path / "run", "tar", run)):
        assert opblame.json("kernels", path, "--strict")["kernels"] == expected


def test_the_profile_of_a_session_that_never_ended_is_named(opblame, tmp_path):
    (tmp_path / "onnxruntime_profile__2025-01-02_03-04-05.json").touch()
    assert "05.json is not read: it is empty" in opblame.error("kernels", tmp_path)


def test_links_in_an_archive_are_followed(opblame, tmp_path):
    table = tmp_path / "s/blobs/5f3a"
    table.parent.mkdir(parents=True)
    table.write_text("Op Name,Task Type,Task Duration(us)\nadd,AI_CORE,10\n")
    (tmp_path / "s/a").symlink_to("blobs")
    (tmp_path / "s/op_summary.csv").symlink_to("a/5f3a")
    (tmp_path / "s/loop").symlink_to(".")

    def packed():
        with tarfile.open(tmp_path / "s.tar", "w") as archive:
            archive.add(tmp_path / "s", "s")
        return tmp_path / "s.tar"

    assert opblame.json("kernels", packed(), "--strict")["total_ns"] == "10000"
    (tmp_path / "s/fusion_op.csv").symlink_to(table)
    warning = opblame.run("kernels", packed(), "--strict", status=1).stderr
    assert "not in the archive" in warning and "fusion_op.csv" in warning


def test_an_encrypted_archive_says_so(opblame, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("trace.json", "x" * 100)
    data = bytearray((tmp_path / "a.zip").read_bytes())
    data[6] = data[data.index(b"PK\1\2") + 8] = 1  # The flags of the entry's two headers.
    (tmp_path / "a.zip").write_bytes(data)
    assert "the archive is encrypted" in opblame.error("kernels", tmp_path / "a.zip")


def test_an_archive_does_not_hide_that_a_folder_is_mixed(opblame, example):
    run = example("inductor")
    shutil.copy("examples/jax/profile.xplane.pb", run)
    shutil.make_archive(run / "old", "zip", example("ascend", "other"))
    assert "mixes inductor files" in opblame.error("kernels", run)


def test_other_programs_files_do_not_stop_a_gate(opblame, example):
    run = example("inductor")
    (run / "profile_diff.json").touch()
    (run / "debug.log").symlink_to("nowhere")
    (run / "tokenizer.json").write_text("version https://git-lfs.x")
    assert opblame.run("diff", "examples/inductor", run, "--strict").stderr == ""


@pytest.mark.parametrize(("data", "why"), [(bytes(5000), "zeros"), (b"<html></html>", "not JSON")])
def test_a_trace_with_other_contents_is_named(opblame, example, data, why):
    run = example("inductor")
    (run / "trace.json").write_bytes(data)
    assert why in opblame.run("kernels", run).stderr
    assert "trace.json" in opblame.run("lock", run, status=2).stderr


def test_an_earlier_table_is_named(opblame, tmp_path):
    for day in (1, 2):
        table = f"Op Name,OP Type,Task Type,Task Duration(us)\nadd,Add,AI_CORE,{day}\n"
        (tmp_path / f"op_summary_2026010{day}000000.csv").write_text(table)
    assert opblame.json("kernels", tmp_path)["total_ns"] == "2000"
    assert "20260101000000.csv is not read" in opblame.run("kernels", tmp_path).stderr
