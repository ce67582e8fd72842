"""Whether the binary under test is built with ASan and UBSan."""

import os

SANITIZED = "OPBLAME_SANITIZED" in os.environ
