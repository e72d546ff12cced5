"""Other releases than the lab's own: Debian 13, and each MPICH and Open MPI that conda-forge has."""

import subprocess

import pytest

from lab import ROOT, Unavailable
from lab.stacks import RELEASES
from lab.support import require


def under_debian_13(*command):
    require("mmdebstrap")
    done = subprocess.run([ROOT / "tests/lab/debian13", *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, timeout=1800)
    if "must be run as root" in done.stdout:
        raise Unavailable("Debian 13 needs root")
    return done


@pytest.mark.unsanitized
def test_debian_13_names_the_late_rank_in_every_way():
    done = under_debian_13("env", "CI=true", "python3", "-B", "-m", "pytest", "-q", "tests/systems/test_late_rank.py")
    assert done.returncode == 0, done.stdout


def init_states(capture):
    return [process["states"][-1]["init"] for process in sorted(
        (process for process in capture["processes"] if process["role"] == "rank"), key=lambda rank: rank["rank"])]


@pytest.mark.long
@pytest.mark.unsanitized
@pytest.mark.parametrize("release", RELEASES)
def test_each_release_is_read_rightly(lab, release):
    late = lab.launch(release, "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    capture = lab.attach(late).json
    assert (capture["verdict"]["cause"], capture["verdict"]["ranks"]) == ("rank-not-in-init", [3])
    assert capture["job"]["mpi_version"] == release.split("-")[1]
    assert set(init_states(capture)) <= {"not-called", "inside", "not-finished", "unknown"}
    unread = {gap["message"].partition(" could not")[0] for gap in capture["gaps"] if gap["kind"] == "unknown-layout"}
    assert unread == ({"a fence's participants"} if release.startswith("openmpi-3") else set())  # It has PMIx 2.

    healthy = lab.launch(release, "after_init", "sleep")
    healthy.wait_for_output("started")
    capture = lab.attach(healthy).json
    assert capture["verdict"]["state"] == "started"
    assert init_states(capture) == ["finished"] * 4
