"""What attach says of real jobs, and that it leaves them as they were. The gallery covers every stack and fault."""

import shlex

import pytest

from lab import eventually


def launches(*short, long):
    return [*short, *(pytest.param(how, marks=pytest.mark.long) for how in long.split())]


def blame(verdict):
    return [verdict[key] for key in ("state", "phase", "cause", "ranks", "hosts")]


@pytest.mark.parametrize("how", launches("mpich5", "ompi4+pmix+sbatch", long="""
    mpich4 mvapich impi ompi4 ompi5 mpich4+pmi2+sbatch mpich4+sbatch impi+salloc ompi5+sbatch"""))
def test_names_the_late_rank_and_the_job_then_finishes(lab, how):
    job = lab.launch(how, "allreduce", "late", 3)
    lab.settle(ranks=4)
    outcome = lab.attach(job)
    assert outcome.status == 1
    assert blame(outcome.verdict) == ["stalled", "before-init", "rank-not-in-init", [3], ["node2"]]
    assert outcome.verdict["confidence"] == "high"
    assert outcome.json["gaps"] == []
    processes = outcome.json["processes"]
    assert sorted((p["rank"], p["host"]) for p in processes if p["role"] == "rank") == [
        (0, "node1"), (1, "node1"), (2, "node2"), (3, "node2")]
    assert sum(p["role"] == "launcher" for p in processes) == 1

    (lab.home / "go").touch()
    job.wait_for_output("size=4 sum=4")


def test_a_stopped_rank_stays_stopped_and_the_saved_capture_gives_the_same_report(lab):
    job = lab.launch("mpich4", "allreduce", "stop", 3)
    lab.settle(ranks=4)
    live = lab.trace("attach", job.id, "--stall-timeout", 1, "--interval", 0.2, "-o", "hang.json")
    assert "stalled[process-stopped]: rank 3 on node2 is stopped" in live.stdout
    assert "\x1b" not in live.stdout and live.stderr == ""
    assert lab.rank(3).state == "T"
    saved = lab.trace("analyze", "hang.json")
    assert (saved.status, saved.stdout) == (1, live.stdout)


def test_a_job_is_starting_until_a_rank_waits_and_started_once_all_are_through(lab):
    wait = "until [ -e go ]; do sleep 0.1; done"
    job = lab.launch("mpich4", "after_init", "sleep", wrapper=[lab.script("slow", f'{wait}; exec "$@"')])
    eventually(lambda: len({process.rank for process in lab.processes()} - {None}) == 4, "the ranks")
    early = lab.attach(job)
    assert (early.status, early.verdict["state"], early.verdict["cause"]) == (0, "starting", None)

    (lab.home / "go").touch()
    late = eventually(lambda: (now := lab.attach(job, "--stall-timeout", 60, "--samples", 1)).verdict["state"]
                      == "started" and now, "the job to start")
    assert (late.status, late.verdict["phase"], late.verdict["cause"]) == (0, "running", None)


@pytest.mark.parametrize("how", launches("mpich4", long="impi ompi4 ompi5"))
def test_without_ptrace_the_culprit_is_still_named_and_the_refusal_explained(lab, how):
    job = lab.launch(how, "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    jail = lab.script("jail", f'host=$1; shift; exec ssh "$host" {lab.program("no_ptrace")} "$@"')
    outcome = lab.attach(job, "--rsh", jail)
    assert blame(outcome.verdict) == ["stalled", "before-init", "rank-not-in-init", [3], ["node2"]]
    assert outcome.json["stacks"] == []
    refusals = [gap for gap in outcome.json["gaps"] if gap["kind"] == "ptrace-refused"]
    assert {gap["host"] for gap in refusals} == {"login", "node1", "node2"}
    assert all("seccomp" in gap["message"] for gap in refusals)


@pytest.mark.parametrize("hidden", launches("3", long="all"))
def test_a_rank_that_is_not_dumpable_is_a_stated_gap_and_never_missing(lab, hidden):
    job = lab.launch("mpich4", "allreduce", "nodump", hidden, "sleep", 3)
    lab.settle(ranks=4)
    outcome = lab.attach(job)
    assert sum(process["role"] == "rank" for process in outcome.json["processes"]) == 4
    assert any("not dumpable" in gap["message"] and gap["host"] == "node2" for gap in outcome.json["gaps"])
    assert outcome.verdict["state"] != "started" and outcome.verdict["cause"] != "rank-exited-early"
    if hidden == "3":
        assert (outcome.verdict["state"], outcome.verdict["ranks"]) == ("stalled", [3])


def test_an_earlier_report_in_the_jobs_output_is_not_read_as_its_words(lab):
    line = shlex.join(lab.launch_line("mpich4", "allreduce", "sleep", 3))
    earlier = f"echo 'mpiuser@node1: Permission denied (publickey).' | {lab.product} analyze - || true"
    job = lab.start(f"{earlier}; exec {line}")
    lab.settle(ranks=4)
    capture = lab.attach(job).json
    assert "Permission denied" in job.output()
    assert (capture["verdict"]["cause"], capture["messages"]) == ("rank-not-in-init", [])
