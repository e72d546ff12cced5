"""SIGKILL for wireup-trace or an agent, at random moments. The long forms add up to 1,000 kills."""

import os
import pty
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from lab import Lab, eventually
from lab.agents import send_signal

PROGRAM = Path(__file__).with_name("signalled.c")
UNHARMED = "result: 2 of 2 ranks unharmed"
WATCHES = {
    "attach": ["--samples", "1000", "--interval", "0"],
    "follow": ["--follow", "600"],
    "live": ["--live", "--interval", "0.1"],
}


def ours(lab):
    """A killed agent shows as a zombie while its other threads still exit, and the one that traces may be the last."""
    return [process for process in lab.processes()
            if process.name == "wireup-trace" and (process.state != "Z" or process.threads > 1)]


def send(lab, process, number=signal.SIGKILL):
    send_signal(lab, process.host, process.pid, number)


def front_end(lab):
    return min((process for process in ours(lab) if process.host == "login"), key=lambda p: p.pid, default=None)


def kill_one(lab, chance):
    """Now and then while agents still start, and mostly once they are at work."""
    eventually(lambda: front_end(lab), "wireup-trace to start")  # An agent may be the last turn's, started late.
    if chance.random() < 0.75:
        eventually(lambda: any(process.host == "node2" for process in ours(lab)), "an agent to start")
    time.sleep(chance.uniform(0, 0.5))
    send(lab, chance.choice(ours(lab)))


def start_job(lab, how):
    job = lab.launch(how, PROGRAM, per_node=1)
    lab.settle(ranks=2)
    return job, {(process.host, process.pid) for process in lab.processes()}


def assert_left_as_it_was(lab, before):
    eventually(lambda: not ours(lab), "every agent to end")
    alive = {(process.host, process.pid) for process in lab.processes() if process.state not in "TtZ"}
    assert before <= alive


def assert_finishes(lab, job):
    (lab.home / "go").touch()
    job.wait_for_output("result: ", outlives_command=True)
    assert UNHARMED in job.output()


def steps(lab):
    return lab.run("squeue --noheader --steps --format=%j").stdout.split()


@pytest.mark.parametrize("how, kills", [
    ("mpich4", 6),
    pytest.param("mpich4", 300, marks=pytest.mark.long),
    pytest.param("mpich4+pmi2+sbatch", 300, marks=pytest.mark.long),
    pytest.param("ompi4", 300, marks=pytest.mark.long),
])
def test_a_job_outlives_whoever_watches_it(how, kills):
    chance = random.Random(kills)
    with Lab(ttl=300 + 10 * kills) as lab:
        job, before = start_job(lab, how)
        for turn in range(kills):
            options = list(WATCHES.values())[turn % len(WATCHES)]
            keyboard, terminal = pty.openpty()
            command = lab.command([lab.product, "attach", job.id, *options], env={"TERM": "xterm"})
            watcher = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal)
            os.close(terminal)
            try:
                kill_one(lab, chance)
                time.sleep(chance.uniform(0, 0.2))  # in which it may start another agent
                if watcher.poll() is None and (survivor := front_end(lab)):
                    send(lab, survivor)
            finally:
                os.close(keyboard)  # Nobody reads it, so a full terminal would block the shell that reports the kill.
            watcher.wait(timeout=60)
            assert_left_as_it_was(lab, before)
        if job.slurm_id:
            eventually(lambda: "wireup-trace" not in steps(lab), "our steps to end")
        assert_finishes(lab, job)


@pytest.mark.parametrize("kills", [2, pytest.param(100, marks=pytest.mark.long)])
def test_a_job_outlives_the_run_that_started_it(kills):
    chance = random.Random(kills)
    with Lab(ttl=300 + 20 * kills) as lab:
        for _ in range(kills):
            (lab.home / "go").unlink(missing_ok=True)
            job = lab.launch("mpich5", PROGRAM, per_node=1, prefix=[lab.product, "run", "--stall-timeout", "0.3", "--"])
            eventually(lambda: any("mpiexec" in process.name for process in lab.processes()), "the launcher to start")
            time.sleep(chance.uniform(0, 2))
            agents = [process for process in ours(lab) if process.host != "login"]
            send(lab, chance.choice([front_end(lab), *agents]))
            assert_finishes(lab, job)
            eventually(lambda: not list(lab.processes()), "the job and all of ours to end")


@pytest.mark.long
def test_agents_whose_input_never_ends_leave_when_their_lease_does(lab):
    job, before = start_job(lab, "mpich4+pmi2+sbatch")
    lab.start([lab.product, "attach", job.id, *WATCHES["follow"], "--via", "srun"])
    eventually(lambda: {process.host for process in ours(lab)} >= set(lab.nodes), "the agents to start")
    send(lab, front_end(lab), signal.SIGSTOP)
    eventually(lambda: all(process.host == "login" for process in ours(lab)), "the leases to run out")
    eventually(lambda: "wireup-trace" not in steps(lab), "our step to end")
    send(lab, front_end(lab))
    assert_left_as_it_was(lab, before)
    assert_finishes(lab, job)


@pytest.mark.long
def test_two_attaches_at_once_both_name_the_rank(lab):
    job, before = start_job(lab, "mpich4")
    watchers = [lab.start([lab.product, "attach", job.id, "--follow", "3"]) for _ in range(2)]
    for watcher in watchers:
        assert watcher.wait() == 1 and "stalled[rank-not-in-init]: rank 1 " in watcher.output(), watcher.output()
    assert_left_as_it_was(lab, before)
    assert_finishes(lab, job)


def test_a_login_that_blocks_leaves_no_ssh_behind(lab):
    (lab.home / ".bashrc").write_text("sleep 600\n")
    lab.start([lab.product, "probe", "--hosts", "node[1-2]", "--rsh", "true; ssh"])
    eventually(lambda: sum(process.name == "sleep" for process in lab.processes()) == 2, "the logins")
    send(lab, front_end(lab))
    eventually(lambda: all(each.host != "login" or each.state == "Z" for each in lab.processes()), "ssh to end")
