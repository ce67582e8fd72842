"""Synthetic traces that are long or many enough to be read by several threads."""

import gzip

import pytest

from tests.e2e.pytorch.writer import layers
from tests.support.answers import costs, problems

STEPS = 2000  # About 6 MB.


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return layers(["A", "B", "C"], STEPS).save(tmp_path_factory.mktemp("large") / "t").read_bytes()


@pytest.mark.parametrize("pack", [bytes, lambda text: gzip.compress(text, 1)])
def test_a_long_trace_is_read_whole(opblame, tmp_path, text, pack):
    (tmp_path / "trace.json").write_bytes(pack(text))
    response = opblame.json("blame", tmp_path, "--by", "module")
    assert costs(response) == {"A_0": 1000 * STEPS, "B_0": 2000 * STEPS, "C_0": 3000 * STEPS}
    assert not problems(response)


def test_damage_late_in_a_long_trace_loses_one_event_and_is_placed(opblame, tmp_path, text):
    place = text.index(b'{"ph": "X", "cat": "kernel", "name": "B', len(text) * 3 // 4)
    (tmp_path / "trace.json").write_bytes(text[: place + 1] + b"[" + text[place + 1 :])
    response = opblame.json("blame", tmp_path, "--by", "module")
    assert costs(response) == {"A_0": 1000 * STEPS, "B_0": 2000 * (STEPS - 1), "C_0": 3000 * STEPS}
    bad = response["problems"][0]
    assert (bad["kind"], int(bad["offset_bytes"])) == ("bad_json", place)


def test_ranks_that_meet_their_names_in_other_orders_keep_them_apart(opblame, tmp_path):
    names = list("ABCDE")
    for rank in range(5):
        layers(names[rank:] + names[:rank], 3, rank).save(tmp_path / f"rank{rank}.json")
    for rank in range(5):
        times = {name: 3000 * ((i - rank) % 5 + 1) for i, name in enumerate(names)}
        for by, form in (("module", "{}_0"), ("op", "aten::{}")):
            response = opblame.json("blame", tmp_path, "--by", by, "--rank", rank)
            assert costs(response) == {form.format(name): ns for name, ns in times.items()}
