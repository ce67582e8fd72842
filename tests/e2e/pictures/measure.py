"""The CPU time of a SYNTHETIC run's page. From the project's folder, after `./dev build`:

/usr/bin/python3 -m tests.e2e.pictures.measure [KERNELS]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.e2e.pictures import synthetic
from tests.e2e.pictures.conftest import Page, chromium

KEY = "dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown'}))"
ACTIONS = {
    "next kernel": f"document.getElementById('kernels').{KEY}",
    "next line": f"document.getElementById('source').{KEY}",
    "sort by name": "document.querySelector('.header button').click()",
    "search": "search.value += '1'; search.dispatchEvent(new Event('input'))",
}


def busy_ms(driver):
    """The CPU time of the page's main thread so far: script, layout and painting."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def cost_ms(page, script):
    start = busy_ms(page.driver)
    page.driver.execute_script(script)
    page.settle()
    return busy_ms(page.driver) - start


def main(count):
    with tempfile.TemporaryDirectory() as name, chromium() as driver:
        folder = Path(name)
        run = synthetic.large(count).write(folder / "run.json")
        command = ["out/opblame", "export", run, "--format", "html", "--out", folder]
        subprocess.run(command, check=True)
        print(f"export: {os.times().children_user + os.times().children_system:.2f} s of CPU")
        driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        page = Page(driver).open(folder / "profile.html")
        print(f"load: {busy_ms(driver):.0f} ms, {page.element_count()} elements")
        for action, script in ACTIONS.items():
            times = [cost_ms(page, script) for _ in range(5)]
            print(f"{action}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
