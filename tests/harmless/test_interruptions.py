"""A stop ends some system calls with EINTR, which few programs expect. No attach may cause one."""

from pathlib import Path

import pytest

from lab import Lab

PROGRAM = Path(__file__).with_name("sleeper.c")
WITH_FRAME_POINTER = [(), ("-O2", "-fno-omit-frame-pointer", "-fno-inline")]


def callers_of_sleep_in(capture, thread):
    functions = [frame["function"] for frame in capture["stacks"][thread["stacks"][-1]]]
    return functions[functions.index("sleep_in") + 1:]


def assert_stacks_are_whole(capture):
    (rank,) = [process for process in capture["processes"] if process["role"] == "rank"]
    assert callers_of_sleep_in(capture, rank["threads"][0])[0] == "main"
    sleepers = [thread for thread in rank["threads"] if capture["labels"][thread["name"]] == "sleeper"]
    assert len(sleepers) == 4
    for thread in sleepers:
        assert len(callers_of_sleep_in(capture, thread)) == 2  # the two that start a thread


@pytest.mark.parametrize("flags", WITH_FRAME_POINTER, ids=["unoptimised", "optimised"])
@pytest.mark.parametrize("attaches", [25, pytest.param(500, marks=pytest.mark.long)])
def test_no_call_is_interrupted_and_the_stacks_are_whole(flags, attaches):
    with Lab(ttl=300 + 3 * attaches) as lab:
        job = lab.start(["mpiexec.mpich", "-n", "1", lab.program(PROGRAM, "mpich4", flags)])
        job.wait_for_output("asleep")
        for _ in range(attaches):
            assert_stacks_are_whole(lab.attach(job, "--samples", "1").json)
        (lab.home / "go").touch()
        job.wait_for_output("interrupted")
        assert "interrupted 0 times" in job.output()


def test_a_caller_that_was_searched_for_is_marked(lab):
    job = lab.start(["mpiexec.mpich", "-n", "1", lab.program(PROGRAM, "mpich4")])
    job.wait_for_output("asleep")
    assert "main? (sleeper.c:" in lab.attach(job, "--format", "text").stdout
