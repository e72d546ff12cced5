"""The build refuses an include across the layers."""

import subprocess

import pytest

from lab import ROOT


@pytest.mark.parametrize("header, is_allowed", [
    ('"tui/line.h"', True), ('"report/overview.h"', True), ("<sys/stat.h>", True),
    ('"tracer/memory.h"', False), ("<tracer/memory.h>", False), ('"report/../tracer/memory.h"', False),
])
def test_only_named_folders_may_be_included(header, is_allowed, tmp_path):
    for name in ("tui/line.h", "report/overview.h", "tracer/memory.h"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    (tmp_path / "tui/line.cpp").write_text(f"#include {header}\n")
    done = subprocess.run(["cmake", f"-DROOT={tmp_path}", f"-DFOLDER={tmp_path}/tui", f"-DALLOWED={tmp_path}/report",
                           "-P", ROOT / "cmake/CheckIncludes.cmake"], capture_output=True, text=True)
    assert (done.returncode == 0) == is_allowed, done.stderr
