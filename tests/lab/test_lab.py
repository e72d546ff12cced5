"""The lab itself: without these, a test of the product could pass or fail for the wrong reason."""

import pytest

from lab import STACKS, Lab

UNDER_SLURM = ["mpich4+pmi2", "ompi4+pmix+sbatch", "mpich5+salloc", "impi+pmi2", "impi+sbatch", "ompi5+pmix",
               "ompi5+sbatch", "ompi4+salloc", "mvapich+pmi2+salloc"]


@pytest.mark.long
@pytest.mark.parametrize("how", [*STACKS, *UNDER_SLURM])
def test_a_job_waits_for_its_late_rank_and_then_finishes(lab, how):
    job = lab.launch(how, "allreduce", "late", 3)
    lab.settle(ranks=4)
    ranks = {process.rank: process.host for process in lab.processes() if process.name.startswith("allreduce")}
    assert ranks == {0: "node1", 1: "node1", 2: "node2", 3: "node2"}
    (lab.home / "go").touch()
    job.wait_for_output("size=4 sum=4")


def test_hosts_cannot_see_each_others_processes(lab):
    lab.start(["sleep", "12345"], host="node1")
    assert "sleep 12345" in lab.run("ssh node1 ps -eo args").stdout
    assert "sleep 12345" not in lab.run("ssh node2 ps -eo args").stdout


def test_the_seccomp_wrapper_refuses_ptrace(lab):
    assert lab.run(["strace", "true"]).status == 0
    assert "Operation not permitted" in lab.run([lab.program("no_ptrace"), "strace", "true"]).stderr


@pytest.mark.parametrize("way", [[], ["ssh", "node2"]], ids=["on login", "over ssh"])
def test_a_sanitizer_report_fails_a_test_that_never_looks_at_it(way):
    with pytest.raises(AssertionError, match="heap-buffer-overflow"), Lab() as lab:
        lab.run([*way, lab.program("overflow", flags=("-fsanitize=address",))])
