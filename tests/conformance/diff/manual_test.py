"""The README's diff is the start of what the recorded pair of runs gives."""

import re
from pathlib import Path


def test_the_readme_shows_what_diff_prints(opblame, shared):
    readme = Path("README.md").read_text("utf-8")
    [shown] = re.findall(r"\$ opblame diff before/ after/\n(.*?)```", readme, re.DOTALL)
    after = shared / "provenance/recorded/inductor/after"
    assert opblame.text("diff", "examples/inductor", after, status=1).startswith(shown)
