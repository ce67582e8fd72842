"""tree, layout and records --tree, as a user runs them, and the RPCs behind them."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import grpc
import pytest

from tools.synthetic.ascend_writer import Writer

CALL = json.dumps({"op": "group", "doc": ["f(x,", {"op": "indent", "doc": {"op": "line"}}, "y)"]})
CONV = "Conv(input=Var(name='x', shape=[1, 3, 224]), bias=None, pads=[], __origin='model.py')"


@pytest.fixture(params=["local", "remote"])
def where(request):
    """The options that make a command run in process, or on a server."""
    return ["--server", request.getfixturevalue("server")] if request.param == "remote" else []


@pytest.fixture
def call(server, proto):
    """Sends a message for each dict, from a client that keeps gRPC's limit of 4 MiB a message."""

    def call(method, *requests):
        request_type = getattr(proto("printer"), method + "Request")
        stream = channel.stream_stream(
            f"/opblame.v1.PrinterService/{method}",
            request_serializer=request_type.SerializeToString,
            response_deserializer=getattr(proto("printer"), method + "Response").FromString,
        )
        return list(stream((request_type(**fields) for fields in requests), timeout=120))

    with grpc.insecure_channel(server, options=[("grpc.enable_http_proxy", 0)]) as channel:
        yield call


def joined(parts):
    return "".join(part.rendered for part in parts)


def op(name, *children, **fields):
    return {"op": "DOCUMENT_OP_" + name, "children": children, **fields}


def value(kind, *children, **fields):
    children = [{"name": name, "index": index} for name, index in children]
    return {"kind": "TREE_KIND_" + kind, "children": children, **fields}


def test_python_pipes_its_dump_in(opblame, where):
    dump = subprocess.check_output([sys.executable, "-m", "ast"], input="y = f(1)", text=True)
    assert opblame.text("tree", "-", "--hide-empty", *where, stdin=dump).splitlines() == [
        "Module:",
        "| body=[",
        "| | Assign:",
        '| | | targets=[Name(id="y", ctx=Store())]',
        '| | | value=Call(func=Name(id="f", ctx=Load()), args=[Constant(value=1)])',
        "| ]",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], 'Conv(input=Var(name="x", shape=[1, 3, 224]), bias=None, pads=[])'),
        (["--hide-empty"], 'Conv(input=Var(name="x", shape=[1, 3, 224]))'),
        (["--depth", 1], "Conv(input=Var(…), bias=None, pads=[])"),
        (["--items", 1], 'Conv(input=Var(name="x", shape=[1, … 2 more]), bias=None, pads=[])'),
        (["--hide-empty", "--width", 42], 'Conv:\n| input=Var(name="x", shape=[1, 3, 224])'),
    ],
)
def test_tree_options(opblame, options, expected):
    assert opblame.text("tree", "-", "--noanno", *options, stdin=CONV) == expected + "\n"


def test_annotations_are_shown_by_default(opblame):
    assert opblame.text("tree", "-", stdin=CONV).endswith('\n| __origin="model.py"\n')


def test_the_autograph_style_has_its_colours(opblame, where):
    options = ["--style", "autograph", "--color", "always", *where]
    assert opblame.text("tree", "-", *options, stdin="Name(id='x')") == (
        '\x1b[2m\x1b[0m\x1b[1mName\x1b[0m:\n\x1b[2m| \x1b[0m\x1b[34mid\x1b[0m=\x1b[35mu"x"\x1b[0m\n'
    )


def test_output_is_always_utf8(opblame, where):
    response = opblame.json("tree", "-", "--style", "autograph", *where, stdin=r"S(s='\ud800')")
    assert response == {"rendered": 'S:\n| s=u"\\xed\\xa0\\x80"\n'}


def test_text_cannot_steer_a_terminal_or_a_page(opblame):
    assert opblame.text("tree", "-", stdin=r"S(s='\x1b[2J\n')") == 'S(s="\\x1b[2J\\n")\n'
    assert opblame.text("layout", "-", "--html", stdin='"<b>"') == "&lt;b&gt;\n"


def test_layout_fits_the_width(opblame, where):
    assert opblame.text("layout", "-", "--width", 7, *where, stdin=CALL) == "f(x, y)\n"
    assert opblame.text("layout", "-", "--width", 6, *where, stdin=CALL) == "f(x,\n  y)\n"


def test_zero_is_a_width(opblame, where):
    doc = json.dumps({"op": "group", "doc": [{"op": "softline"}, "x"]})
    assert opblame.text("layout", "-", "--width", 0, *where, stdin=doc) == "\nx\n"
    assert opblame.text("layout", "-", "--width", 1, *where, stdin=doc) == "x\n"


@pytest.mark.parametrize(
    ("columns", "env", "lines"), [(80, {}, 1), (81, {}, 2), (81, {"COLUMNS": "81"}, 1)]
)
def test_a_pipe_is_80_columns_wide(opblame, columns, env, lines):
    doc = json.dumps({"op": "group", "doc": ["x" * (columns - 2), {"op": "line"}, "y"]})
    assert opblame.text("layout", "-", stdin=doc, env=env).count("\n") == lines


def test_json_says_where_annotated_parts_landed(opblame, where):
    doc = ["a", {"op": "hardline"}, "卷 ", {"op": "annotated", "id": 7, "doc": "xy"}]
    assert opblame.json("layout", "-", *where, stdin=json.dumps(doc)) == {
        "rendered": "a\n卷 xy",
        "placements": [
            {"id": 7, "begin": {"line": 1, "column": 3}, "end": {"line": 1, "column": 5}}
        ],
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_are_read_as_people_save_them(opblame, tmp_path, save):
    (tmp_path / "tree").write_bytes(save("Name(\n  id='é')\n"))
    (tmp_path / "doc").write_bytes(save('[\n  "é"\n]\n'))
    assert opblame.text("tree", tmp_path / "tree") == 'Name(id="é")\n'
    assert opblame.text("layout", tmp_path / "doc") == "é\n"


def test_mistakes_get_their_position(opblame, where):
    for command, text, message in [
        ("tree", "Name(\n  id=)", "<stdin>:2:6: expected a value"),
        ("tree", "import torch", "<stdin>:1:1: expected a tree"),
        ("tree", "", "<stdin>:1:1: expected a tree"),
        ("layout", '["a",\n {"op": "lime"}]', '<stdin>:2:9: unknown op "lime"'),
        ("layout", '["a"', "<stdin>:1:5: bad JSON"),
    ]:
        result = opblame.run(command, "-", *where, stdin=text, status=2)
        assert message in result.stderr
        assert result.stdout == ""
    assert "cannot read nowhere: No such file" in opblame.error("tree", "nowhere", *where)


def test_oversized_input_is_refused(opblame, where, tmp_path):
    with open(tmp_path / "vast.json", "wb") as file:
        file.truncate(2**28 + 1)
    assert f"limit of {2**28} bytes" in opblame.error("layout", tmp_path / "vast.json", *where)


def test_a_million_levels_and_many_megabytes(opblame, where):
    depth = 1_000_000
    doc = '["left ",' * depth + '""' + ',"右"]' * depth
    assert opblame.text("layout", "-", *where, stdin=doc) == "left " * depth + "右" * depth + "\n"
    dump = "Not(operand=" * depth + "None" + ")" * depth
    shallow = opblame.text("tree", "-", "--depth", 2, *where, stdin=dump)
    assert shallow == "Not(operand=Not(operand=Not(…)))\n"


def test_printing_leaves_no_store_behind(opblame):
    opblame.run("tree", "-", stdin=CONV)
    assert list(Path(opblame.env["HOME"]).iterdir()) == []


def test_a_document_of_flat_nodes(call):
    nodes = [
        {"text": "a"},
        op("LINE"),
        op("SOFT_LINE"),
        op("HARD_LINE"),
        op("TEXT", text="<"),
        op("GROUP", 0, 1, 0, 2, text="pair"),
        op("IF_BREAK", 4, 0, text="pair"),
        op("FILL", 0, 1, 0),
        op("ALIGN", 0, 3, 7),
        op("NEST", 1, 0, number=2),
        op("BROKEN_GROUP", 9),
        op("PREFIX", 10, text="#"),
        op("STYLED", 4, text="error"),
        op("ANNOTATED", 12, number=5),
        op("CONCAT", 5, 6, 8, 11, 13),
    ]
    [response] = call("RenderDocument", {"nodes": nodes, "format": "TEXT_FORMAT_HTML"})
    assert response.rendered == 'a aaa\n    a a\n#  a<span class="op-error">&lt;</span>'
    assert [(part.id, part.begin.line, part.begin.column) for part in response.placements] == [
        (5, 2, 4)
    ]


def test_a_tree_of_flat_nodes(call):
    nodes = [
        value("NONE"),
        value("UNSET"),
        value("ATOM", text="1.5"),
        value("STRING", text="s"),
        value("BYTES", data=b"\xff"),
        value("LIST", ("", 2), ("", 3)),
        value("TUPLE", ("", 0), ("", 4)),
        value("NODE", ("a", 5), ("b", 6), ("c", 1), text="T"),
    ]
    expected = "T(a=[1.5, \"s\"], b=(None, b'\\xff'), c=<unset>)\n"
    assert joined(call("RenderTree", {"nodes": nodes})) == expected


def test_nodes_and_text_go_on_in_later_requests(call):
    depth = 3000
    nodes = [value("NONE")] + [value("NODE", ("x", i), text="N") for i in range(depth)]
    first = {"nodes": nodes[:1000], "style": "TREE_STYLE_AUTOGRAPH"}
    lines = ["N:"] + ["| " * i + "x=N:" for i in range(1, depth)] + ["| " * depth + "x=None"]
    assert joined(call("RenderTree", first, {"nodes": nodes[1000:]})).splitlines() == lines
    parts = call("RenderDocument", {"text": CALL[:9], "width": 0}, {"text": CALL[9:]})
    assert joined(parts) == "f(x,\n  y)"


def test_bad_requests_are_invalid_arguments(call):
    exabytes = [{"text": "x" * 1000}] + [op("CONCAT", i, i) for i in range(60)]
    for method, request, message in [
        ("RenderDocument", {}, "exactly one of"),
        ("RenderDocument", {"text": CALL, "nodes": [{}]}, "exactly one of"),
        ("RenderDocument", {"text": CALL, "width": -1}, "`width` must not be negative"),
        ("RenderDocument", {"text": "[1]"}, "text:1:2: "),
        ("RenderDocument", {"nodes": [{}, op("GROUP", 1)]}, "document node 1: its child 1"),
        ("RenderDocument", {"nodes": [{"op": 257}]}, "document node 0: its op is unknown"),
        ("RenderDocument", {"nodes": exabytes}, "stopped at line 1 of the output"),
        ("RenderTree", {"nodes": [value("NONE"), {}]}, "tree node 1: its kind is missing"),
        ("RenderTree", {"nodes": [value("LIST", ("", 9))]}, "tree node 0: its child 9"),
        ("RenderTree", {"chunk": {"name": "a.ast", "data": b"A(,"}}, "a.ast:1:3: "),
    ]:
        with pytest.raises(grpc.RpcError) as caught:
            call(method, request)
        assert caught.value.code().name == "INVALID_ARGUMENT"
        assert message in caught.value.details()


def test_grpcurl_sends_plain_text(server):
    grpcurl = Path(os.environ.get("OPBLAME_TOOLS", "")) / "grpcurl"
    if not grpcurl.exists():
        pytest.skip("grpcurl is not installed")
    request = json.dumps({"text": "Name(id='x')"})
    command = [grpcurl, "-plaintext", "-d", request, server, "opblame.v1.PrinterService/RenderTree"]
    response = json.loads(subprocess.check_output(command, timeout=60))
    assert response == {"rendered": 'Name(id="x")\n'}


def test_records_are_shown_as_trees(opblame, where, tmp_path):
    writer = Writer()
    with writer.load(1, "net"):
        writer.launch("fused", "Conv2D", 2, 0)
        writer.fusion("fused", ["conv", "relu"], (1024, 2048, 0, 0))
    records = ["records", writer.save(tmp_path / "PROF_1"), "--tree", "--width", 50, *where]
    assert (
        "\nFusionRecord:\n"
        '| name="fused"\n'
        '| original_operators=["conv", "relu"]\n'
        "| memory=Memory:\n"
        "| | input_bytes=1024\n"
        "| | output_bytes=2048\n"
    ) in opblame.text(*records)
    lines = opblame.text(*records, "--family", "node_basic_info").splitlines()
    assert {"node_basic_info:", '| op_type="Conv2D"', '| name="fused"'} <= set(lines)
