# A test runs the example in this page.
exports_files(["other.md"])
