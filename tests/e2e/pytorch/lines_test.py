"""The lines and module paths that `opblame profile` adds to a trace."""

from tests.e2e.pytorch.writer import Trace
from tests.support.answers import costs


def test_a_kernel_is_on_its_line_and_in_its_module(opblame, tmp_path):
    trace = Trace()
    with trace.module("/ (Net)"), trace.frame("/app/net.py(10): forward"):
        with trace.span("python_line", "/app/net.py(11): forward"):
            with trace.module("/blocks/1/up (Linear)"):
                trace.op("aten::addmm", 30)
            trace.op("aten::mul", 5)
        with trace.span("python_line", "/app/net.py(12): forward"):
            trace.op("aten::add", 7)
    path = trace.save(tmp_path / "trace.json")

    def by(kind):
        return costs(opblame.json("blame", path, "--by", kind))

    assert by("line") == {"/app/net.py:11": 35_000, "/app/net.py:12": 7_000}
    assert by("function") == {"/app/net.py(10): forward": 42_000}
    assert by("module")["blocks/1/up"] == 30_000
    assert by("class") == {"Linear": 30_000, "Net": 12_000}
    [line] = opblame.json("why", "net.py:11", path)["explanations"]
    assert line["subject"]["source"] == {"file": "/app/net.py", "line": 11}
    assert [(k["members"], k["total_ns"]) for k in line["kernels"]] == [
        (["aten::addmm"], "30000"),
        (["aten::mul"], "5000"),
    ]
    assert "  blocks/1/up  " in opblame.text("why", "net.py:11", path)
    opblame.run("why", "et.py:11", path, status=2)


def test_why_gives_a_line_only_its_own_runs_of_a_kernel(opblame, tmp_path):
    trace = Trace()
    for line, us in ((1, 10), (2, 20), (1, 12)):
        with trace.span("python_line", f"net.py({line}): forward"):
            trace.op("aten::mm", us)
    [line] = opblame.json("why", "net.py:1", trace.save(tmp_path / "trace.json"))["explanations"]
    [kernel] = line["kernels"]
    assert (kernel["run_count"], kernel["total_ns"], kernel["max_ns"]) == ("2", "22000", "12000")


def test_on_a_cpu_a_function_is_a_kernel_only_if_it_works_outside_operators(opblame, tmp_path):
    trace = Trace()
    for start, name, us in ((0, "Short", 100), (1000, "Numpy", 500)):
        trace.add("python_line", "net.py(1): forward", start, us + 2, (1, 1))
        trace.add("cpu_op", name, start + 1, us, (1, 1))
        trace.add("python_line", "net.py(5): inner", start + 10, 30, (1, 1))
        trace.add("cpu_op", "aten::mul", start + 20, 10, (1, 1))
    answer = opblame.json("blame", trace.save(tmp_path / "trace.json"), "--by", "line")
    assert costs(answer) == {"net.py:5": 10_000, "net.py:1": 500_000}
