"""What a store promises, on SQLite and on PostgreSQL alike."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.service.runs import numbered, run_file, save
from tests.support.answers import costs
from tests.support.servers import failure, wait_until
from tools.synthetic.ascend_writer import Writer

EXAMPLES = ["examples/ascend", "examples/inductor", "examples/jax", "examples/eager"]
TABLES = ["runs", "ranks", "node_traits", "node_rows", "lists", "problems", "notes"]


@pytest.fixture
def client(serve, db):
    return serve("--db", db.location).client()


def times(response):
    return {kernel.name: kernel.total_ns for kernel in response.kernels}


def test_a_run_comes_back_whole(opblame, serve, db):
    server = serve("--db", db.location)
    ways = [
        ["--db", db.location],
        ["--server", server.address],
        ["--server", server.address, "--raw"],
    ]
    for example in EXAMPLES:
        for way in ways:
            opblame.run("import", example, "--name", "a", "--replace", *way)
            assert opblame.text("save", "run:a", *way[:2]) == opblame.text("save", example)
            for question in ("kernels", "blame"):
                assert opblame.json(question, "run:a", *way[:2]) == opblame.json(question, example)


def test_ranks_with_other_stacks_are_added_whole(opblame, db):
    traces = [f"tests/e2e/pytorch/traces/{name}" for name in ("backward", "memcpy", "eager_stack")]
    for rank, trace in [*enumerate(traces)] * 2:
        opblame.run("import", trace, "--name", "job", "--rank", rank, "--db", db.location)
    for rank, trace in enumerate(traces):
        for by in ("op", "module", "function", "phase"):
            question = ["--by", by, "--activity", "all"]
            stored = opblame.json(
                "blame", "run:job", "--rank", rank, *question, "--db", db.location
            )
            assert costs(stored) == costs(opblame.json("blame", trace, *question))
    query = "SELECT activity, phase, sum(total_ns) FROM samples WHERE rank < 2 AND node_id >= 0"
    assert db.sql(f"{query} GROUP BY 1, 2 ORDER BY 1, 2") == [
        ("compute", "backward", "800000"),
        ("compute", "forward", "500000"),
        ("compute", "optimizer", "50000"),
        ("copy", "forward", "900000"),
    ]
    query = """SELECT sum(total_ns) FROM samples JOIN stacks ON stacks.id = stack_id
               JOIN frames ON frames.id = frame_id WHERE name = 'aten::relu'"""
    assert db.sql(query) == [("20000",)]
    for view in ("runs", "ranks", "kernels", "kernel_stats"):
        assert db.sql(f"SELECT sum(total_ns) FROM {view}") == [("1770000",)]
    assert db.sql("SELECT count(*) FROM kernels") == db.sql("SELECT kernel_count FROM runs")
    opblame.run("runs", "job", "--delete", "--db", db.location)
    assert db.sql("SELECT * FROM frames") == []


def test_any_text_and_size_is_kept(opblame, db, tmp_path):
    names = ["a\0b", "\1\2", "\\N", "tab\tline\n\r", "'); DROP TABLE runs;--", '"$1\\', "é😀", ""]
    steps = [{"from": 0, "to": 2, "pass": name} for name in names]
    odd = save(run_file(dict.fromkeys(names, 2**55), steps=steps, notes=names), tmp_path / "odd")
    writer = Writer()
    writer.fusion("wrapped", ["a"], (2**64 - 2**31, 0, 0, 0))
    for source in (odd, writer.save(tmp_path / "PROF_1")):
        opblame.run("import", source, "--name", "it's $1 \\", "--replace", "--db", db.location)
        stored = opblame.text("save", "run:it's $1 \\", "--db", db.location)
        assert stored == opblame.text("save", source)


def test_lists_of_many_rows_keep_their_order(opblame, db, tmp_path):
    writer = Writer()
    for i in range(12_000):
        writer.fusion(f"fused_{i}", [f"op_{(i * 7 + j) % 5000}" for j in range(1 + i % 4)])
    capture = writer.save(tmp_path / "PROF_1")
    opblame.run("import", capture, "--name", "a", "--db", db.location)
    assert int(db.sql("SELECT count(*) FROM lists WHERE name = 'steps'")[0][0]) > 1
    assert opblame.text("save", "run:a", "--db", db.location) == opblame.text("save", capture)
    for view, count in (("steps", 30_000), ("fusion_records", 12_000)):
        expected = (str(count), str(count - 1))
        assert db.sql(f"SELECT count(DISTINCT id), max(id) FROM {view}") == [expected]


def test_reading_makes_no_store(opblame, db):
    assert opblame.json("runs", "--db", db.location)["runs"] == []
    assert "no run named `a`" in opblame.error("kernels", "run:a", "--db", db.location)
    assert "no run named `a`" in opblame.error("runs", "a", "--delete", "--db", db.location)
    query = "SELECT * FROM pg_tables WHERE schemaname = 'public'"
    assert db.sql(query) == [] if db.kind == "postgres" else not db.location.exists()


def test_names_are_unique_and_listed_in_byte_order(client):
    for name in ["b", "é", "B", "a b", "_"]:
        client.upload(numbered(1), name=name)
    assert failure(client.upload, numbered(2), name="b")[0] == "ALREADY_EXISTS"
    assert client.names() == ["B", "_", "a b", "b", "é"]
    page = client.call("runs", "ListRuns", page_size=2, page_token="_")
    assert ([run.name for run in page.runs], page.next_page_token) == (["a b", "b"], "b")


def test_pages_are_of_one_version_of_a_run(client):
    client.upload(numbered(3), name="a")
    token = client.kernels("a", page_size=2).next_page_token
    assert len(client.kernels("a", page_token=token).kernels) == 1
    client.upload(run_file({"k2": 99}, rank=1), name="a", add_ranks=True)
    assert failure(client.kernels, "a", page_token=token)[0] == "ABORTED"


def test_deleting_leaves_no_row(client, db):
    client.upload(run_file({"k": 1}, notes=["n"], problems=[{"kind": "p"}]), name="a")
    assert all(db.sql(f"SELECT 1 FROM {table}") for table in TABLES)
    client.call("runs", "DeleteRun", name="a")
    assert not any(db.sql(f"SELECT 1 FROM {table}") for table in TABLES)
    assert failure(client.call, "runs", "DeleteRun", name="a")[0] == "NOT_FOUND"


def test_replicas_see_each_others_writes(serve, db):
    one, other = (serve("--db", db.location).client() for _ in range(2))
    one.upload(run_file({"k": 1}), name="a")
    assert times(other.kernels("a")) == {"k": 1}
    one.upload(run_file({"k": 2}), name="a", replace=True)
    assert times(other.kernels("a")) == {"k": 2}
    one.upload(run_file({"k": 3}, rank=1), name="a", add_ranks=True)
    assert times(other.kernels("a")) == {"k": 5}
    one.call("runs", "DeleteRun", name="a")
    assert failure(other.kernels, "a")[0] == "NOT_FOUND"


def test_a_retry_succeeds_and_changes_nothing(client):
    first = client.upload(numbered(2), name="a", request_id="x")
    assert client.upload(numbered(2), name="a", request_id="x") == first
    assert failure(client.upload, numbered(2), name="a", request_id="y")[0] == "ALREADY_EXISTS"
    damaged = run_file({"k0": 5}, rank=1, problems=[{"kind": "p", "count": 2}])
    for _ in range(2):
        run = client.upload(damaged, name="a", add_ranks=True).run
        assert (run.rank_count, run.total_ns, run.problem_count) == (2, 25, 2)
    assert times(client.kernels("a")) == {"k0": 15, "k1": 10}


def test_ranks_that_do_not_fit_are_refused(client):
    client.upload(run_file({"k": 1}), name="a", add_ranks=True)
    before = client.kernels("a")
    for files, fields, code in [
        (run_file({"k": 2}), {}, "ALREADY_EXISTS"),
        (run_file({"k": 1}, host="another"), {}, "ALREADY_EXISTS"),
        (run_file({"other": 1}), {}, "ALREADY_EXISTS"),
        (run_file({"k": 1}, rank=1, format="xla"), {}, "FAILED_PRECONDITION"),
        (run_file({"k": 2**62}, rank=1), {}, "INVALID_ARGUMENT"),
        (run_file({"k": 1}), {"first_rank": -1}, "INVALID_ARGUMENT"),
        (run_file({"k": 1}), {"replace": True}, "INVALID_ARGUMENT"),
    ]:
        assert failure(client.upload, files, name="a", add_ranks=True, **fields)[0] == code
    assert client.kernels("a") == before


def test_a_later_rank_fills_in_a_kernels_type_and_sizes(client):
    for rank, known in enumerate([{}, {"op_type": "Conv", "memory": {"input_bytes": 99}}, {}]):
        run = json.loads(run_file({"j": 1, "k": 2}, rank)["run.json"])
        run["nodes"][2] |= known
        client.upload({"run.json": json.dumps(run).encode()}, name="a", add_ranks=True)
    kernels = client.kernels("a").kernels
    assert [(k.name, k.run_count, k.op_type, k.memory.total_bytes) for k in kernels] == [
        ("k", 3, "", 0),
        ("j", 3, "Conv", 99),
    ]


def test_ranks_add_themselves_at_once_through_two_replicas(serve, db):
    clients = [serve("--db", db.location).client() for _ in range(2)]

    def add(rank):
        files = run_file({f"stage_{rank % 4}": 100, "all": rank})
        clients[rank % 2].upload(files, name="job", add_ranks=True, first_rank=rank)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(add, [*range(40), *range(40)]))
    stages = {f"stage_{stage}": 1000 for stage in range(4)}
    assert times(clients[0].kernels("job")) == stages | {"all": sum(range(40))}
    run = clients[1].call("runs", "GetRun", name="job")
    assert [rank.number for rank in run.ranks] == list(range(40))
    assert (run.run.rank_count, run.run.kernel_count, run.run.total_ns) == (40, 5, 4780)


def test_processes_create_a_store_at_once(opblame, db):
    arguments = ["import", EXAMPLES[0], "--name", "job", "--db", db.location, "--rank"]
    imports = [opblame.start(*arguments, rank, stdout=subprocess.DEVNULL) for rank in range(6)]
    assert [process.wait() for process in imports] == [0] * 6
    alone = opblame.json("kernels", EXAMPLES[0])["kernels"]
    together = opblame.json("kernels", "run:job", "--db", db.location)["kernels"]
    assert [(k["name"], k["members"], 6 * int(k["total_ns"])) for k in alone] == [
        (k["name"], k["members"], int(k["total_ns"])) for k in together
    ]
    query = "SELECT count(DISTINCT id), count(DISTINCT rank) FROM fusion_records"
    record_count = len(opblame.json("records", EXAMPLES[0])["records"])
    assert db.sql(query) == [(str(6 * record_count), "6")]


def test_the_views_answer_in_sql(opblame, db):
    opblame.run("import", EXAMPLES[0], "--name", "base", "--db", db.location)
    query = "SELECT role, run_count, total_bytes FROM kernels WHERE name = 'qkv_3'"
    assert db.sql(query) == [("fusion", "4", str((2048 + 6144 + 6144) * 1024))]
    query = "SELECT member FROM members WHERE run = 'base' AND kernel = 'qkv_3' ORDER BY 1"
    assert db.sql(query) == [("h.0/attn/qkv_Add",), ("h.0/attn/qkv_MatMul",)]
    query = """SELECT type, records.total_bytes FROM fusion_records AS records
               JOIN nodes ON nodes.id = node_id WHERE text = 'qkv_3'"""
    assert db.sql(query) == [("fusion_op_info", str((2048 + 6144 + 6144) * 1024))]


def test_a_newer_store_is_refused_untouched(opblame, client, db):
    client.upload(numbered(1), name="a")
    is_sqlite = db.kind == "sqlite"
    db.sql("PRAGMA user_version = 99" if is_sqlite else "UPDATE opblame_schema SET version = 99")
    before = [db.sql(f"SELECT * FROM {table}") for table in TABLES]
    for command in (["serve", "--listen", "127.0.0.1:0"], ["runs", "a", "--delete"]):
        assert "schema version 99" in opblame.error(*command, "--db", db.location)
    # So also by a server that was running when a newer replica migrated it.
    assert failure(client.upload, numbered(1), name="b")[0] == "FAILED_PRECONDITION"
    assert [db.sql(f"SELECT * FROM {table}") for table in TABLES] == before


def test_another_programs_tables_are_left_alone(opblame, db):
    db.sql("CREATE TABLE runs (miles INTEGER)")
    message = opblame.error("import", EXAMPLES[0], "--name", "a", "--db", db.location)
    assert "another program's" in message or "a database or schema that it owns" in message
    assert db.sql("SELECT count(miles) FROM runs") == [("0",)]


@pytest.mark.parametrize("items", ['[[0,9999,"",0,[0]]]', "[[0,1", "{}"])
def test_edited_rows_get_a_message(opblame, db, items):
    opblame.run("import", EXAMPLES[0], "--name", "a", "--db", db.location)
    db.sql(f"UPDATE lists SET items = '{items}' WHERE name = 'steps'")
    assert "import the run again" in opblame.error("kernels", "run:a", "--db", db.location)


def test_old_runs_are_deleted_only_when_asked(serve, client, db):
    for name in ("old", "added_to", "new"):
        client.upload(numbered(1), name=name)
    db.sql("UPDATE runs SET import_time = '2001-01-01T00:00:00Z' WHERE name <> 'new'")
    client.upload(numbered(1), name="added_to", add_ranks=True, first_rank=1)
    assert client.names() == ["added_to", "new", "old"]
    server = serve("--db", db.location, "--keep-for", "30d")
    wait_until(lambda: server.metrics()["opblame_expired_runs_total"] == 1)
    assert client.names() == ["added_to", "new"]
    assert [line["run"] for line in server.events("run_expired")] == ["old"]
