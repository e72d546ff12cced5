"""Where things are, what is missing, and how to wait."""

import os
import platform
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("WIREUP_BUILD_DIR", ROOT / "build")).resolve()
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# Set inside the QEMU guest, whose processor is emulated.
IN_GUEST = "WIREUP_IN_GUEST" in os.environ
SLOWNESS = 3 if IN_GUEST else 1

# The releases whose MPIs and Slurm the tests know. Any other system is taken for the first.
Release = Literal["debian12", "debian13"]
THIS_RELEASE: Release = (
    "debian13" if platform.freedesktop_os_release().get("VERSION_CODENAME") == "trixie" else "debian12")

T = TypeVar("T")


class Unavailable(Exception):
    """This machine lacks what a test needs. The message says what; the test is skipped."""


def require(*commands: str) -> None:
    if missing := [command for command in commands if not shutil.which(command, path=PATH)]:
        raise Unavailable(f"not installed: {', '.join(missing)} (scripts/test installs what the lab needs)")


def has_sanitizer_report(text: str) -> bool:
    return bool(re.search(r"SUMMARY: \w+Sanitizer", text))


def eventually(probe: Callable[[], T], what: str = "a condition", timeout: float = 60) -> T:
    """Polls until `probe` gives something true, and returns that."""
    deadline = time.monotonic() + SLOWNESS * timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.1)
    return value
