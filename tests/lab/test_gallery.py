"""A part of the hang gallery: one cell for each kind of evidence. `scripts/gallery` runs the whole."""

import re
import subprocess

import pytest

from lab import ROOT, Unavailable
from lab.gallery.cells import cells_of
from lab.gallery.scoring import Score
from lab.gallery.staging import record
from lab.support import THIS_RELEASE

CELLS = cells_of(THIS_RELEASE)
BY_NAME = {cell.name: cell for cell in CELLS}

PART = """A2-impi A4-mpich5 B1-ompi4 B2-ompi4 B4-mvapich B6-mpich4+pmi2+sbatch B7-ompi4+pmix+sbatch C1-mpich4 C3-ompi4
          D2-mpich4 F2-mpich5 G3-ompi4 H1-mpich4 H5-mpich5 I1-mpich4+pmi2 J1-mvapich K3-ompi5 K6-mpich4
          L3-mpich5 W2-ompi4 W3-mpich4 W4-mpich4 W6-ompi4 W9-mpich4 X6-ompi4+pmix X11-ompi5 X24-ompi5
          X28-mpich4+pmi2+sbatch Z2-ompi4+pmix+sbatch AS2-ompi4 AS11-mpich5 AS26-impi AS35-mpich4""".split()
PART += "PT1-torch2+c10d PT17-torch2+static PT22-torch2+args".split()
if THIS_RELEASE == "debian12":
    PART += ["O9-ompi4", "O20-impi", "S21-impi+pmi2+sbatch"]
    PART += ["E2-ompi4", "W7-ompi4"]  # Under Debian 13, E2 does not arise, and W7 is a known miss.
IN_GUESTS = "Y1-mpich4 M8-mpich4+pmi2 R10-mpich4 N4-mpich4".split()


def test_no_two_cells_share_a_capture_file():
    assert len(BY_NAME) == len(CELLS)


@pytest.mark.parametrize("name", [*PART, *(pytest.param(name, marks=pytest.mark.unsanitized) for name in IN_GUESTS)])
def test_the_verdict_is_the_right_answer(name, tmp_path):
    record(BY_NAME[name], tmp_path)
    assert Score.of(BY_NAME[name], tmp_path).misses == [], (tmp_path / f"{name}.log").read_text()


@pytest.mark.parametrize("first_log, status", [("", 0), ("SUMMARY: AddressSanitizer: heap-use-after-free", 1)])
def test_a_second_try_makes_up_for_a_missing_report_but_not_for_a_sanitizers(first_log, status, tmp_path):
    (tmp_path / "A1-ompi4.log").write_text(first_log)
    done = subprocess.run([ROOT / "scripts/gallery", "A1", "--launch", "ompi4", "--captures", tmp_path, "--rescore",
                           "--second-try"], capture_output=True, text=True, timeout=120)
    if "skipped" in done.stderr:
        raise Unavailable(done.stderr)
    assert done.returncode == status, done.stdout + done.stderr
    assert re.search("misses that are not known +1 of 1", done.stdout)
    assert ("The second try" in done.stdout) == (status == 0)
