"""Input that meets no limit, and so must take neither a deep stack nor the square of its size."""

import json
import pickle

import pytest

from tests.e2e.limits.inputs import KERNEL, hard_link, log_record, packed, run_file, tar_header

DEEP = 1_000_000
MANY = 400_000


@pytest.mark.parametrize(
    ("command", "text", "status"),
    [
        ("kernels in", '{"schemaVersion": 1, "traceEvents": [{"args": @}]}', 0),
        ("kernels in", '{"Layers": [{"Name": "a", "Inputs": @}]}', 0),
        ("kernels in", 'HloModule m\nENTRY e {\na = @ add(), metadata={op_name="@"}\n}', 0),
        ("kernels in", '{"api_version": "opblame.run/v1", "x": @}', 0),
        ("layout in", "@", 0),
        ("aoa check in --source a.tsv", "a -> b, permute=@", 1),
        ("aoa check a.aoa --source in", "@", 2),
    ],
    ids=["trace", "tensorrt", "hlo", "run", "layout", "rules", "inventory"],
)
def test_deep_brackets(capped, write, command, text, status):
    write("a.aoa", "a -> b\n")
    write("a.tsv", "a\t1\tfloat32\n")
    write("in", text.replace("@", "[" * DEEP + "]" * DEEP))
    capped(*command.split(), status=status)


def test_deep_groups_in_a_binary_run_file(capped, write):
    run = write("run", b"\x0a\x0eopblame.run/v1" + b"\x7b" * DEEP + b"\x7c" * DEEP)
    assert "cut_off, in run" in capped("kernels", run, status=0).stderr


def test_a_deep_pickle(capped, write):
    source = write("a.metadata", b"\x80\x04N" + b"\x85" * DEEP + b".")
    result = capped("aoa", "check", write("a.aoa", "a -> b"), "--source", source, status=2)
    assert "a.metadata: this pickle has no `state_dict_metadata`" in result.stderr


def test_hard_links_to_hard_links(capped, write):
    links = b"".join(hard_link(str(i + 1), str(i)) for i in range(MANY // 40))
    run = tar_header("run.json", size=512) + run_file([KERNEL]).ljust(512).encode()
    archive = write("a.tgz", packed(tar_header("0") + links + run + bytes(1024)))
    assert "kernel" in capped("kernels", archive, status=0).stdout


def test_many_members_after_a_long_module(capped, write):
    layer = "/" + "m" * (MANY // 4) + "/Conv" + " + a" * (MANY // 8)
    capped("kernels", write("a.json", json.dumps({"Layers": [layer]})), status=0)


def test_many_hlo_modules_of_one_name(capped, write):
    capped("kernels", write("a.txt", "HloModule m\n" * MANY), status=0)


def test_many_frames_in_a_file_with_a_long_name(capped, write):
    frames = "".join(f"{i + 1} {{file_location_id=1}}\n" for i in range(MANY // 8))
    tables = f'FileNames\n1 "{"f" * MANY}"\nFileLocations\n1 {{file_name_id=1 line=8}}\n'
    module = f"HloModule m\n{tables}StackFrames\n{frames}\nENTRY e {{\na = f32[] add()\n}}"
    assert "1 kernel" in capped("kernels", write("a.txt", module), status=0).stdout


def breaks():
    texts = (f"Graph break in user code at a.py:{i}" for i in range(MANY // 2))
    return "".join(log_record("dynamo_graph_break_reason", text) for text in texts)


def like_graphs():
    return log_record("fx_graph_cache_hit", "{}") * (MANY // 2)


def long_name():
    return log_record("after_post_grad_graph", "x = " + "self_" * MANY)


def long_comment():
    comment = "# File: a.py:1 in f, code: " + "c" * (MANY // 4)
    return log_record("after_post_grad_graph", comment + "\nx = y" * (MANY // 8))


def many_parents():
    mapping = {"postToPre": {"a": [str(i) for i in range(MANY)]}}
    return log_record("inductor_provenance_tracking_node_mappings", json.dumps(mapping))


def many_stacks():
    stacks = {"k": [f'File "a.py", line {i}, in f\n x' for i in range(MANY // 2)]}
    return log_record("inductor_provenance_tracking_kernel_stack_traces", json.dumps(stacks))


@pytest.mark.parametrize(
    "make", [breaks, like_graphs, long_name, long_comment, many_parents, many_stacks]
)
def test_a_compile_log(capped, write, make):
    capped("kernels", write("a.log.gz", packed(make())), status=0)


def test_a_long_number_among_placeholders(capped, write):
    tensors = write("a.tsv", "a." + "1" * (MANY // 10) + ".w\t1\tfloat32\n")
    rules = write("a.aoa", "a.$LAYER_ID$EXPERT_ID*2.w -> b")
    capped("aoa", "check", rules, "--source", tensors, "--destination", tensors, status=1)


def test_a_shard_with_many_fields(capped, write):
    shard = {str(i): None for i in range(MANY // 4)}
    shard |= {"global_offset": [0], "global_shape": [1], "dtype": "float32"}
    metadata = {"state_dict_metadata": {"a": [shard] * (MANY // 4)}}
    source = write("a.metadata", pickle.dumps(metadata))
    result = capped("aoa", "check", write("a.aoa", "a -> b"), "--source", source, status=2)
    assert "a.metadata: a shard of `a` has no `global_offset`" in result.stderr
