"""Traffic of real jobs: reconstructed by `attach`, followed with --follow, and the verdicts that rest on it."""

import json

import pytest
from lab import eventually
from lab.gallery import cells, staging
from lab.gallery.scoring import Score

LONG = pytest.mark.long


def long(*values):
    return pytest.param(*values, marks=LONG)


def target(job):
    return [job.slurm_id] if job.slurm_id else ["--pid", job.pid]


def ranks_with(capture, **fields):
    return {event["rank"] for event in capture["timeline"] if fields.items() <= event.items()}


def is_traced(lab, host):
    return lab.run("grep -qs 'TracerPid:.[1-9]' /proc/[0-9]*/task/*/status", host).status == 0


@pytest.mark.parametrize("how, command, waiting", [
    ("mpich4", "barrier_in", {0, 1, 2}),
    long("mpich3", "barrier_in", {0, 1, 2}),
    long("mpich5", "barrier_in", {0, 1}),  # Rank 2 spins in shared memory.
    long("impi", "barrier_in", {0, 1, 2}),
    long("impi+pmi2", "kvs-fence", {0, 1, 2}),
    long("ompi4", "FENCENB", {0, 1, 2}),
    long("ompi5+pmix", "FENCENB", {0, 1, 2}),
])
def test_shows_who_waits_in_the_barrier_and_what_the_late_rank_polls_for(lab, how, command, waiting):
    job = lab.launch(how, "allreduce", "late", 3)
    lab.settle(ranks=4)
    outcome = lab.trace("attach", *target(job), "--follow", 1, "--stall-timeout", 1, "--format", "json")
    assert ranks_with(outcome.json, command=command, origin="reconstructed", answered=False) == waiting
    assert outcome.verdict["ranks"] == [3]
    assert any('access("go")' in line for line in outcome.verdict["findings"][0]["evidence"])
    (lab.home / "go").touch()
    job.wait_for_output("size=4 sum=4")


@pytest.mark.parametrize("how, commands", [
    ("mpich3", {"put", "barrier_in", "get"}),
    ("ompi4+pmix", {"COMMIT", "FENCENB"}),
    long("mpich4+pmi2", {"put", "barrier_in", "get"}),
    long("impi+pmi2", {"kvs-fence"}),
    long("ompi4", {"COMMIT", "FENCENB"}),
    long("ompi5", {"COMMIT", "FENCENB"}),
])
def test_follow_captures_the_traffic_once_the_late_rank_comes(lab, how, commands):
    job = lab.launch(how, "allreduce", "late", 3)
    lab.settle(ranks=4)
    saved = lab.home / "capture.json"
    follower = lab.start([lab.product, "attach", *target(job), "--follow", 20, "-o", saved])
    # A first sample stops threads too, so a tracer must be seen to stay.
    eventually(lambda: all(is_traced(lab, host) for host in lab.nodes * 3), "the agents to follow")
    (lab.home / "go").touch()
    job.wait_for_output("size=4 sum=4")
    follower.wait()
    capture = json.loads(saved.read_text())
    for command in commands:
        assert 3 in ranks_with(capture, command=command, origin="captured", answered=True), command
    assert ranks_with(capture, operation="barrier", origin="reconstructed", answered=True) == {0, 1, 2}
    assert capture["verdict"]["state"] == "started"


@pytest.mark.parametrize("recipe, how, words", [
    ("G1", "ompi5", "rank 0 on node1 asks rank 1 for the key lab.missing"),
    ("G3", "ompi4", "in a fence of ranks 0-1"),
    ("T1", "ompi4", "asks itself for the key lab.only, which rank 1 put"),
    long("G2", "ompi4", "rank 1 on node2 has not committed"),
    long("G2", "ompi4+pmix", "rank 1 has ended, and rank 0 on node1 still asks it for the key lab.card"),
    long("T3", "ompi4", "is in MPI_Barrier, inside mca_coll_han"),
    long("T4", "ompi4", "do not make the matching call"),
    long("T5", "mpich4", "spawn request that its server cannot read"),
    long("T6", "mpich4", "lost the socket that PMI_FD names"),
    long("E1", "mpich4", "4 jobs of one rank each"),
])
def test_names_the_fault_in_the_traffic(tmp_path, recipe, how, words):
    cell = cells.select([recipe], [how])[0]
    staging.record(cell, tmp_path)
    score = Score.of(cell, tmp_path)
    assert not score.misses
    assert words in score.verdict["summary"]
