"""What `export --format html|pprof` takes and writes. The other tests look inside the files."""

import gzip
import shutil
from pathlib import Path

import grpc
import pytest

from tests.e2e.pictures import synthetic
from tests.e2e.pytorch.writer import Trace

FILES = {"html": "profile.html", "pprof": "profile.pb.gz"}


@pytest.fixture
def export(opblame, tmp_path):
    """The bytes of an export, after checking that the summary describes them."""

    def run(*arguments, form="html"):
        out = tmp_path / "out"
        shutil.rmtree(out, ignore_errors=True)
        summary = opblame.json("export", *arguments, "--format", form, "--out", out)
        (path,) = out.iterdir()
        assert summary["files"] == [{"name": FILES[form], "size_bytes": str(path.stat().st_size)}]
        return path.read_bytes()

    return run


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("example", ["ascend", "inductor", "jax"])
def test_files_and_stored_runs_give_the_same_here_and_on_a_server(
    opblame, server, export, example, form
):
    folder = Path("examples", example)
    root = ["--source-root", folder]
    expected = export(folder, form=form)
    assert export(folder, "--server", server, form=form) == expected
    for place in ([], ["--server", server]):
        opblame.run("import", folder, "--name", "a", *place)
        assert export("run:a", *root, *place, form=form) == expected


def test_a_page_larger_than_a_message_crosses_the_wire(opblame, server, proto, export, tmp_path):
    run = synthetic.RunFile()
    for i in range(1000):
        run.kernel(f"{i}" + "x" * 5000, [], 1)
    path = run.write(tmp_path / "run.json")
    opblame.run("import", path, "--name", "a", "--server", server)
    messages = proto("export")
    # Python's client keeps gRPC's limit of 4 MiB a message.
    with grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.stream_stream(
            "/opblame.v1.ExportService/Export",
            messages.ExportRequest.SerializeToString,
            messages.ExportResponse.FromString,
        )
        request = messages.ExportRequest(run="a", format="EXPORT_FORMAT_HTML")
        assert b"".join(part.chunk.data for part in call(iter([request]))) == export(path)

        # Nor does it pass over `run` when there are files too.
        for form in ("EXPORT_FORMAT_CSV", "EXPORT_FORMAT_HTML"):
            both = messages.ExportRequest(run="a", format=form, chunk={"name": "x", "data": b"x"})
            with pytest.raises(grpc.RpcError, match="but not both"):
                list(call(iter([both])))


@pytest.mark.parametrize("form", ["csv", "db"])
def test_formats_that_need_events_say_so(opblame, tmp_path, form):
    out = ["--format", form, "--out", tmp_path / "out"]
    opblame.run("import", "examples/ascend", "--name", "a")
    assert "the stored run `a` does not keep" in opblame.error("export", "run:a", *out)
    assert "html, pprof or timeline" in opblame.error("export", "examples/jax", *out)
    assert "cannot be narrowed" in opblame.error("export", "examples/ascend", "--rank", 0, *out)
    assert not (tmp_path / "out").exists()


def test_mistakes_leave_no_file(opblame, tmp_path):
    def error(*arguments):
        return opblame.error("export", *arguments, "--format", "html", "--out", tmp_path / "out")

    assert "no run named `b`" in error("run:b")
    assert "there is no model `b`" in error("examples/jax", "--model", "b")
    assert "is not a folder" in error("examples/jax", "--source-root", tmp_path / "none")
    assert not (tmp_path / "out").exists()


def test_one_models_page_says_nothing_of_another(export, tmp_path):
    run = synthetic.RunFile()
    for model in ("public", "secret"):
        line = run.line(1, f"{model}_code()", f"{model}.py")
        run.kernel(f"{model}_kernel", [run.operator("op", line, model=model)], 5, model=model)
    page = export(run.write(tmp_path / "run.json"), "--model", "public")
    assert b"public_code" in page and b"secret" not in page


def test_a_page_takes_only_the_source_near_its_lines_and_says_so(opblame, export, tmp_path):
    run = synthetic.RunFile()
    run.kernel("k", [run.operator("op", run.line(50, "text_50;"))], 5)
    path = run.write(tmp_path / "run.json")
    (tmp_path / "net.py").write_text("".join(f"text_{i};\n" for i in range(1, 100)))

    def lines_in(page):
        return [i for i in range(1, 100) if f"text_{i};".encode() in page]

    assert lines_in(export(path)) == list(range(30, 71))
    assert lines_in(export(path, "--no-source")) == [50]
    summary = opblame.text("export", path, "--format", "html", "--out", tmp_path, "--width", 999)
    assert f"It holds source text from {tmp_path}/net.py;" in summary


def test_a_profile_cannot_pull_a_file_that_is_not_source_into_a_page(export, tmp_path):
    private = tmp_path / "notes.txt"
    private.write_text("for my eyes\n")
    run = synthetic.RunFile()
    run.kernel("k", [run.operator("op", run.line(1, "", str(private)))], 5)
    path = run.write(tmp_path / "run.json")
    assert b"for my eyes" not in export(path)
    assert b"for my eyes" in export(path, "--source-root", tmp_path)


def test_the_server_reads_no_source(server, proto, tmp_path):
    source = tmp_path / "net.py"
    source.write_text("# for my eyes\ny = relu(conv(x))\ny = norm(y)\nreturn head(y)\n")
    data = synthetic.small(file=str(source)).write(tmp_path / "run.json").read_bytes()
    messages = proto("export")
    request = messages.ExportRequest(
        format="EXPORT_FORMAT_HTML", chunk={"name": "run.json", "data": data}
    )
    with grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.stream_stream("/opblame.v1.ExportService/Export")
        answer = b"".join(call(iter([request.SerializeToString()])))
    assert b"y = norm(y)" in answer and b"for my eyes" not in answer


@pytest.mark.parametrize("form", ["html", "pprof", "timeline"])
def test_a_librarys_lines_go_to_their_caller(opblame, tmp_path, form):
    trace = Trace()
    with trace.span("python_line", "mine.py(3): f"), trace.span("python_line", "lib/x.py(9): g"):
        trace.op("aten::mm", 10)
    path, out = trace.save(tmp_path / "trace.json"), tmp_path / "out"
    for options, has_library in (([], True), (["--library", "lib"], False)):
        shutil.rmtree(out, ignore_errors=True)
        opblame.run("export", path, "--format", form, "--out", out, *options)
        (file,) = out.iterdir()
        text = gzip.decompress(file.read_bytes()) if form == "pprof" else file.read_bytes()
        assert (b"lib/x.py" in text) == has_library
        assert has_library or b"mine.py" in text


@pytest.mark.parametrize(
    ("form", "option", "message"),
    [
        ("pprof", "--steps=2", "only for --format html"),
        ("timeline", "--peak=f16=1", "only for --format html"),
        ("csv", "--library=a", "leave out --library"),
    ],
)
def test_an_option_that_a_format_has_no_use_for_is_refused(
    opblame, tmp_path, form, option, message
):
    arguments = ["export", "examples/ascend", "--format", form, "--out", tmp_path, option]
    assert message in opblame.run(*arguments, status=2).stderr
