"""The wait chain of real captures, read back from the graph for Graphviz."""

import json
import re
import subprocess

import pytest

from lab.support import require

ARROWS = {"solid": "->", "dashed": "~>", "dotted": "?>"}


def chain_in(dot):
    """A line for each arrow, with the boxes' names and without their details, pids and thread ids."""
    names = {box: re.sub(r" \(pid \d+\)|(?<=thread) \d+", "", label.split("\\n")[0])
             for box, label in re.findall(r'(?m)^ +(w\d+) \[label="(.*?)"[],]', dot)}
    return [f"{names[waiter]} {ARROWS[style]} {names[awaited]}{' (cycle)' if is_red else ''}"
            for waiter, awaited, style, is_red in re.findall(r"(w\d+) -> (w\d+) .*style=(\w+)(, color=red)?", dot)]


@pytest.fixture
def chain(product):
    def of(capture, *options):
        done = subprocess.run([product, "analyze", "-", "--format", "dot", *options], input=json.dumps(capture),
                              capture_output=True, text=True, timeout=600)
        assert done.returncode in (0, 1, 3), done.stderr
        return chain_in(done.stdout)
    return of


CHAINS = {
    # The culprit is late, gone, a proxy, or a host.
    "A1-mpich3": ["3 ranks -> barrier", "barrier ~> rank 3 on host3 (culprit)"],
    "P2-ompi4+pmix": ["3 ranks -> barrier", "barrier ~> rank 3 on host3 (culprit)"],
    "B6-mpich3": ["2 ranks -> pmi-init", "pmi-init ~> the proxy (hydra_pmi_proxy) on host3 (culprit)",
                  "2 ranks -> barrier", "barrier ~> the proxy (hydra_pmi_proxy) on host3 (culprit)"],
    "X4-impi": ["the launcher (mpiexec.hydra) on host1 -> launch", "launch ~> host4 (culprit)"],
    # Its main thread is on a condition variable.
    "Q25-ompi5": ["8 ranks -> barrier", "barrier ~> rank 6 on host6 (culprit)",
                  "rank 6 on host6 (culprit) ?> its thread", "its thread -> an answer from host3 (240.0.0.254:5432)"],
    # Cycles: between two threads, and through a rank that holds a lock while it waits.
    "X24-ompi5": ["8 ranks -> barrier", "barrier ~> rank 7 on host6 (culprit)",
                  "rank 7 on host6 (culprit) -> its thread", "its thread -> a mutex", "a mutex -> its thread",
                  "its thread -> a mutex", "a mutex -> its thread (cycle)"],
    "AS11-mpich3": ["3 ranks -> MPI_Barrier", "MPI_Barrier ~> rank 1 on host2 (culprit)",
                    "rank 1 on host2 (culprit) -> the lock on /tmp/path1.lock",
                    "the lock on /tmp/path1.lock -> rank 0 on host2", "rank 0 on host2 -> MPI_Barrier (cycle)"],
    # Deadlocks with one, two and three sides.
    "AS24-mpich3": ["4 ranks -> MPI_Send", "MPI_Send ~> 4 ranks (cycle)"],
    "AS17-mpich3": ["rank 4 (culprit) -> MPI_Barrier", "MPI_Barrier ~> 5 ranks", "5 ranks -> MPI_Allreduce",
                    "MPI_Allreduce ~> rank 4 (culprit) (cycle)"],
    "AS28-mpich4": ["rank 3 (culprit) -> MPI_Recv", "MPI_Recv ~> another blocked rank",
                    "rank 0 (culprit) -> MPI_Ssend", "MPI_Ssend ~> another blocked rank",
                    "2 ranks -> MPI_Barrier", "MPI_Barrier ~> another blocked rank"],
    # PyTorch, before and after its start-up.
    "PT2-torch1+static": ["torchrun on host1 -> rendezvous", "rendezvous ~> host2 (culprit)"],
    "PT22-torch1+static": ["rank 0 -> all_reduce", "all_reduce ~> rank 1 on host2 (culprit)",
                           "rank 1 on host2 (culprit) -> the FIFO /tmp/path1.fifo"],
    # The job has started, has failed, has no culprit, or hangs for a reason that was not seen.
    "K9-mpich3": [],
    "F5-mpich4": [],
    "PT1-torch1+static": [],
    "P4-mpich4": [],
}


@pytest.mark.parametrize("cell", CHAINS)
def test_follows_the_waits_of_a_real_job(chain, pinned, cell):
    assert chain(pinned(cell)) == CHAINS[cell]


def test_keeps_the_stack_graph_beside_the_chain(export, pinned):
    require("dot")
    path = export(pinned("A1-mpich4"), "dot")
    drawn = subprocess.run(["dot", "-Tplain", path], capture_output=True, text=True, check=True)
    edges = {(tail[0], head[0]) for tail, head in re.findall(r"(?m)^edge (\w+) (\w+)", drawn.stdout)}
    assert edges == {("w", "w"), ("j", "b"), ("b", "b")} and drawn.stderr == ""


def test_has_only_stand_ins_when_it_is_redacted(chain, make_late_ranks):
    capture = make_late_ranks(4, {3: "/home/okonkwo/thesis.fifo"})
    assert chain(capture)[-1] == "rank 3 on n1plain (culprit) -> the FIFO /home/okonkwo/thesis.fifo"
    assert re.fullmatch(r"rank 3 on host\d \(culprit\) -> the FIFO /home/\w+\d/path\d.fifo",
                        chain(capture, "--redact")[-1])


def test_folds_culprits_that_wait_for_the_same_thing(chain, make_late_ranks):
    assert chain(make_late_ranks(300, dict.fromkeys(range(100, 300), "/in"))) == [
        "100 ranks -> barrier", "barrier ~> ranks 100-299 on n[50-149] (culprit)",
        "ranks 100-299 on n[50-149] (culprit) -> the FIFO /in"]


@pytest.mark.parametrize("ranks", [300, pytest.param(100_000, marks=pytest.mark.long)])
def test_stays_small_when_every_culprit_waits_for_something_else(chain, make_late_ranks, ranks):
    arrows = chain(make_late_ranks(ranks, {rank: f"/in{rank}" for rank in range(100, ranks)}))
    assert len(arrows) == 8
    assert f"barrier ~> ranks 103-{ranks - 1} on n[51-{ranks // 2 - 1}] (culprit)" in arrows
