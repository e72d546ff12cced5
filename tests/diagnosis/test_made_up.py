"""Small made-up captures, each of a job that invites a wrong verdict."""

import json
import subprocess
from pathlib import Path

import pytest

LATE_RANK = "stalled rank-not-in-init [3]: rank 3{} on n2 has not called MPI_Init; 3 ranks wait for it"
STARTED = "started None []: all 4 ranks are past start-up"


@pytest.mark.parametrize("name, expected", [
    ("first-syn", LATE_RANK.format("")),  # A SYN that was never sent again proves nothing.
    ("static-program", LATE_RANK.format("")),  # The late rank is in the program's own mpi_setup_.
    ("unknown-library", LATE_RANK.format("")),
    ("other-step-writes", LATE_RANK.format(" of world 1")),  # Nobody waits for the rank that writes in world 0.
    ("two-late-steps", LATE_RANK.format(" of world 0")),
    ("side-connection", STARTED),  # A rank retries a port on a host of the job, where no rank listens.
    ("licence-and-silent-host", STARTED),
    ("loopback-listener", STARTED),  # The ranks talk over an interconnect that is not known.
])
def test_gets_its_verdict(product, name, expected):
    done = subprocess.run([product, "analyze", "--format", "json", Path(__file__).parent / f"made-up/{name}.json"],
                          capture_output=True, timeout=60)
    assert "{state} {cause} {ranks}: {summary}".format(**json.loads(done.stdout)["verdict"]) == expected
