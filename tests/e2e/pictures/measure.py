"""The CPU time of the pages for SYNTHETIC runs. From the project's folder, after `./dev build`:

/usr/bin/python3 -m tests.e2e.pictures.measure [KERNELS]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.e2e.pictures import synthetic
from tests.e2e.pictures.browsers import chromium
from tests.e2e.pictures.page import Page

OPBLAME = os.environ.get("OPBLAME", "out/opblame")
KEY = "dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown'}))"
SEARCH = "search.value += '1'; search.dispatchEvent(new Event('input'))"
RUN_ACTIONS = {
    "next kernel": f"document.getElementById('kernels').{KEY}",
    "next line": f"document.getElementById('blame').{KEY}",
    "sort kernels by name": "document.querySelectorAll('#kernels .header button')[2].click()",
    "sort lines by time": "document.querySelector('#blame .header button').click()",
    "zoom": "(document.querySelector('.bundle') ?? document.querySelector('.frame')).click()",
    "another rank": "rank.value = +(rank.value === '0'); rank.dispatchEvent(new Event('change'))",
    "search": SEARCH,
}
DIFF_ACTIONS = {"next change": f"document.getElementById('changes').{KEY}", "search": SEARCH}


def busy_ms(driver):
    """The CPU time of the page's main thread so far: script, layout and painting."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def cost_ms(page, script):
    start = busy_ms(page.driver)
    page.driver.execute_script(script)
    page.settle()
    return busy_ms(page.driver) - start


def run_opblame(*arguments):
    start = os.times()
    output = subprocess.run(
        [OPBLAME, *arguments, "--format", "html"], stdout=subprocess.PIPE
    ).stdout
    end = os.times()
    seconds = end.children_user + end.children_system - start.children_user - start.children_system
    print(f"{arguments[0]}: {seconds:.2f} s of CPU")
    return output


def measure(path, actions):
    with chromium() as driver:
        driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        page = Page(driver).open(path)
        size = path.stat().st_size / 2**20
        print(f"  load: {busy_ms(driver):.0f} ms, {size:.1f} MiB, {page.element_count()} elements")
        for action, script in actions.items():
            times = [cost_ms(page, script) for _ in range(5)]
            print(
                f"  {action}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"
            )


def main(count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_opblame(
            "export", synthetic.large(count, ranks=2).write(folder / "run.json"), "--out", folder
        )
        measure(folder / "profile.html", RUN_ACTIONS)
        # Every kernel of the later side is from a split.
        sides = [
            synthetic.large(count // 2, is_split).write(folder / f"{is_split}.json")
            for is_split in (False, True)
        ]
        (folder / "diff.html").write_bytes(run_opblame("diff", *sides))
        measure(folder / "diff.html", DIFF_ACTIONS)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
