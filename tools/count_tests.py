"""Prints `N passed, N failed, N skipped` for the test cases in Bazel's build event file."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def count_target(result: dict[str, Any]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            report = ElementTree.parse(unquote(urlparse(output["uri"]).path))
            counts.update(map(outcome, report.iter("testcase")))
    if result["status"] != "PASSED":  # A crash may leave no failed case behind.
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> None:
    counts: Counter[str] = Counter()
    for line in Path(sys.argv[1]).read_text().splitlines():
        event = json.loads(line)
        if "testResult" in event:
            counts += count_target(event["testResult"])
        elif "targetCompleted" in event["id"] and not event.get("completed", {}).get("success"):
            counts["failed"] += 1
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")


if __name__ == "__main__":
    main()
