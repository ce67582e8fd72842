"""Every fuzz target keeps its promises on its seeds, and on seeded random damage to them."""

import os
import random
import subprocess

import pytest

from tests.fuzz.seeds import SEEDERS

REPLAY = os.environ.get("OPBLAME_REPLAY", "tests/fuzz/replay")
MUTATION_COUNT = 100


def mutate(data, chance):
    at, source = chance.randrange(len(data)), chance.randrange(len(data))
    new = chance.choice([b"", chance.randbytes(1), b"\xff" * 8, data[source : source + 40]])
    return data[:at] + new + data[at + chance.choice([0, len(new), len(new), 30]) :]


def test_every_target_has_seeds():
    assert subprocess.run([REPLAY], capture_output=True, text=True).stdout.split() == list(SEEDERS)


@pytest.mark.parametrize("target", SEEDERS)
def test_damaged_seeds(tmp_path, target):
    seeds, chance = list(SEEDERS[target]()), random.Random(target)
    inputs = seeds + [b""] + [mutate(chance.choice(seeds), chance) for _ in range(MUTATION_COUNT)]
    paths = [tmp_path / str(number) for number in range(len(inputs))]
    for path, data in zip(paths, inputs, strict=True):
        path.write_bytes(data)
    result = subprocess.run([REPLAY, target, *paths], capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr[-3000:].decode(errors="replace")
