"""Times the page for a SYNTHETIC run. From the project's folder, after `./dev build`:

/usr/bin/python3 -m tests.e2e.pictures.measure [KERNELS]
"""

import statistics
import subprocess
import sys
import tempfile
import time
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
# Reading a height makes the browser lay the page out.
TIMED = "const t = performance.now(); %s; document.body.offsetHeight; return performance.now() - t"


def main(count):
    with tempfile.TemporaryDirectory() as name, chromium() as driver:
        folder = Path(name)
        run = synthetic.large(count).write(folder / "run.json")
        start = time.perf_counter()
        command = ["out/opblame", "export", run, "--format", "html", "--out", folder]
        subprocess.run(command, check=True)
        print(f"export: {time.perf_counter() - start:.2f} s")
        page = Page(driver).open(folder / "profile.html")
        loaded_ms = page.evaluate("performance.getEntriesByType('navigation')[0].duration")
        print(f"load: {loaded_ms:.0f} ms, {page.element_count()} elements")
        for action, script in ACTIONS.items():
            times = [driver.execute_script(TIMED % script) for _ in range(5)]
            print(f"{action}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
