"""scripts/try and scripts/gallery explain themselves on a machine that has only had scripts/demo."""

import re
import shutil
import subprocess

import pytest

from lab import ROOT
from lab.gallery.cells import cells_of
from lab.support import THIS_RELEASE


def run(*command, **environment):
    return subprocess.run(command, capture_output=True, text=True, env=environment or None, timeout=60)


@pytest.mark.parametrize("script", ["try", "gallery"])
def test_help_needs_no_python_and_no_build(script, tmp_path):
    for name in (f"scripts/{script}", "tests/lab/gallery/enter"):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(ROOT / name, tmp_path / name)
    # No Python can start with this PYTHONHOME.
    done = run(tmp_path / "scripts" / script, "--help", PATH="/usr/bin:/bin", PYTHONHOME=str(tmp_path))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"usage: scripts/{script} ") and "exec" not in done.stdout


def test_help_lists_exactly_the_options():
    accepted = re.findall(r'add_argument\("(--[\w-]+)"', (ROOT / "tests/lab/gallery/__main__.py").read_text())
    listed = re.findall(r"^  (--[\w-]+)", run(ROOT / "scripts/gallery", "A1", "-h").stdout, re.M)
    assert sorted(listed) == sorted(accepted) != []


def test_listing_needs_only_the_standard_library(tmp_path):
    done = run("/usr/bin/python3", "-B", "-S", "-m", "lab.gallery", "--list",  # -S hides all installed packages.
               PYTHONPATH=str(ROOT / "tests"), WIREUP_BUILD_DIR=str(tmp_path))
    assert done.stderr == ""
    assert len(done.stdout.splitlines()) == len(cells_of(THIS_RELEASE))


def test_try_names_an_unknown_recipe():
    done = run(ROOT / "scripts/try", "A0", "mpich4")
    assert done.returncode == 2
    assert "there is no recipe A0" in done.stderr


def test_pinned_captures_give_the_table():
    done = run(ROOT / "scripts/gallery", "--pinned", "debian12", "A1", "--launch", "mpich4")
    assert done.returncode == 0, done.stderr
    assert re.split(r"  +", done.stdout.splitlines()[1]) == [
        "A1", "mpich4", "attach", "before-init; rank-not-in-init; rank 3 on node2",
        "stalled; before-init; rank-not-in-init (high); rank 3 on node2", "ok", "a rank sleeps before MPI_Init"]
