"""The commands on real PyTorch jobs. The gallery's PT recipes have the faults."""

import collections
import json

import pytest

from lab import eventually
from lab.gallery.pytorch import PLUGINS
from lab.pytorch import TorchLaunch, wait_until_idle
from lab.schema import validated

LONG = pytest.mark.long


def start(lab, how, fault="", **details):
    return TorchLaunch.parse(how).start(lab, f"trainer.py {fault}", **details)


def saved_verdict(lab):
    eventually((lab.home / "hang.json").exists, "a report", timeout=150)
    return validated(json.loads((lab.home / "hang.json").read_text()))["verdict"]


def count_calls_to_job(lab):
    """From now on, counts the new connections to any port of the nodes but that of sshd."""
    for node in lab.nodes:
        lab.root(node, """nft 'add table inet tally; add chain inet tally in { type filter hook input priority 0; }
            add rule inet tally in tcp flags syn / syn,ack tcp dport != 22 counter'""")
    return lambda: [lab.root(node, "nft list table inet tally").partition("packets ")[2].split()[0]
                    for node in lab.nodes]


def test_one_agent_that_was_started_by_hand_leads_to_the_whole_job(lab):
    job = start(lab, "torch2+c10d+ssh", "loaders", per_node=1)
    job.wait_for_output("trains", timeout=150)
    assert [listed["id"] for listed in lab.trace("list", "--format", "json", host="node2").json["jobs"]] == [job.id]
    calls = count_calls_to_job(lab)
    capture = lab.trace("attach", "--pid", job.id, "--format", "json", host="node2").json
    roles = collections.Counter(process["role"] for process in capture["processes"])
    assert (roles["launcher"], roles["rank"], capture["verdict"]["state"]) == (2, 2, "started")
    assert roles["other"] >= 4  # the data loaders
    assert calls() == ["0", "0"]


@LONG
@pytest.mark.parametrize("how, fault, each_task, cause", [
    ("torch2+static+ssh", "data 1", "mkfifo /tmp/data.fifo", "rank-not-in-init"),
    ("torch1+static+ssh", "", "NODES=3", "node-missing"),
])
def test_sockets_tell_the_cause_where_no_stack_can_be_read(lab, how, fault, each_task, cause):
    job = start(lab, how, fault, each_task=each_task)
    lab.settle()
    wait_until_idle(lab)
    remote_shell = lab.script("rsh", f'host=$1; shift; exec ssh "$host" {lab.program("no_ptrace")} "$@"')
    capture = lab.attach(job.place, "--rsh", remote_shell).json
    assert (capture["verdict"]["cause"], capture["python_stacks"]) == (cause, [])


@LONG
@pytest.mark.parametrize("how, fault, each_task, cause", [
    ("torch1+static", "", "NODES=3", "node-missing"),
    ("torch2+c10d", "import 1", "", "rank-not-in-init"),
    ("torch2+args", "", "SIZE=3", "world-size-mismatch"),
])
def test_run_ends_a_job_that_stalls(lab, how, fault, each_task, cause):
    (lab.home / "stale_lock.py").write_text("import time\ntime.sleep(600)\n")
    run = [lab.product, "run", "--stall-timeout", "15", "--on-stall", "kill", "-o", "hang.json", "--"]
    assert start(lab, how, fault, each_task=each_task, prefix=run).wait(timeout=200) == 124
    assert saved_verdict(lab)["cause"] == cause


@LONG
@pytest.mark.parametrize("how", ["torch1+c10d", "torch2+static"])
def test_run_leaves_a_healthy_job_alone(lab, how):
    run = [lab.product, "run", "--stall-timeout", "15", "--on-stall", "kill", "--any-hang", "-o", "hang.json", "--"]
    assert start(lab, how, "brief", prefix=run).wait(timeout=250) == 0
    assert saved_verdict(lab)["state"] == "started"


@LONG
@pytest.mark.parametrize("how, fault, each_task, cause", [
    ("torch2+c10d", "", "NODES=3", "node-missing"),
    ("torch2+shell", "", "SIZE=3", "world-size-mismatch"),
    ("torch1+static", "skip 1", "mkfifo /tmp/data.fifo", "rank-not-in-call"),
])
def test_watch_reports_a_hang_and_ends_the_job(lab, how, fault, each_task, cause):
    job = start(lab, how, fault, each_task=each_task)
    lab.settle()
    wait_until_idle(lab)
    lab.start([lab.product, "watch", job.id, "--stall-timeout", 4, "--on-stall", "kill", "--any-hang",
               "-o", "hang.json"])
    verdict = saved_verdict(lab)
    assert (verdict["after_start"] or verdict)["cause"] == cause
    eventually(lambda: not lab.run(["squeue", "--noheader", "--states=running"]).stdout, "the job to be ended")


@pytest.mark.parametrize("slow_tasks, delay", [("[01]", "sum(range(10**7))"),
                                               pytest.param("1", "sum(range(10**7))", marks=LONG),
                                               pytest.param("[01]", "time.sleep(0.25)", marks=LONG)])
def test_a_torchrun_that_loads_for_longer_than_the_stall_timeout_is_starting(lab, slow_tasks, delay):
    for number in range(2000):
        (lab.home / f"plugin{number}.py").write_text(f"import time\n{delay}\n")
    (lab.home / "sitecustomize.py").write_text("for number in range(2000):\n    __import__(f'plugin{number}')\n")
    job = start(lab, "torch2+c10d", each_task=f"case $TASK in {slow_tasks}) export PYTHONPATH=$HOME;; esac")
    eventually(lambda: len(list(lab.home.glob("__pycache__/*"))) > 40, "the imports to be well under way")
    verdict = lab.attach(job, "--stall-timeout", 2, "--interval", 1).verdict
    assert (verdict["state"], verdict["cause"]) == ("starting", None)


@LONG
@pytest.mark.parametrize("how, fault", [
    ("torch1+static", "loaders"), ("torch2+c10d", "loaders"), ("torch2+environ", "checkpoint 1"),
    ("torch1+c10d", "slow-imports 1"), ("torch2+static", "slow-imports 0"),
])
def test_healthy_training_is_never_accused(lab, how, fault):
    """Twenty looks at each job, from its first moment on."""
    for name, text in PLUGINS.items():
        (lab.home / name).write_text(text)
    job = start(lab, how, fault)
    eventually(lambda: any(process.rank == 1 for process in lab.processes()), "the tasks to start")
    verdicts = [lab.trace("attach", job.id, "--format", "json").verdict for _ in range(20)]
    print(collections.Counter((verdict["state"], (verdict["after_start"] or {}).get("state")) for verdict in verdicts))
    assert [verdict["summary"] for verdict in verdicts if verdict["state"] not in ("starting", "started")] == []
    assert [verdict["after_start"] for verdict in verdicts if (verdict["after_start"] or {}).get("cause")] == []
