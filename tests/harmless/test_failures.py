"""Whatever fails around the job, a report arrives, with each gap named. One that never came would fail the harness."""

import json
import shutil
from pathlib import Path

import pytest

from lab import eventually
from lab.gallery.breakage import DEAD_SCRATCH

ONE_ROUND = ("--samples", "1", "--timeout", "8")
DROP_ALL = "nft 'add table ip lab; add chain ip lab in { type filter hook input priority 0; policy drop; }'"


def unreached(capture):
    return {gap["host"]: gap["message"] for gap in capture["gaps"] if gap["kind"] == "host-unreachable"}


def ranks_of(capture):
    return sorted(process["rank"] for process in capture["processes"] if process["role"] == "rank")


@pytest.mark.nodes(5)
def test_each_broken_host_is_a_gap_of_its_own(lab):
    job = lab.launch("mpich4", "allreduce", "sleep", "all", nodes=5, per_node=1)
    lab.settle(ranks=5)
    (lab.home / ".bashrc").write_text("echo 'Welcome {to} the cluster'; echo 'over quota' >&2\n"
                                      '[ "$(hostname)" != node2 ] || sleep 600\n')
    lab.root("node3", DROP_ALL)
    lab.root("node4", "kill -STOP $(cat /run/sshd.pid)")
    lab.start([lab.program("mute_dns")], root=True)
    lab.root("login", "sed -i /node5/d /etc/hosts; echo options timeout:30 attempts:5 >>/etc/resolv.conf")
    capture = lab.trace("attach", "--pid", job.pid, "--format", "json", *ONE_ROUND, timeout=40).json
    assert ranks_of(capture) == [0]
    gaps = unreached(capture)
    assert sorted(gaps) == ["node2", "node3", "node4", "node5"]
    assert "the login shell did not start the agent" in gaps["node2"]
    assert capture["verdict"]["state"] != "started"


@pytest.mark.nodes(3)
def test_an_agent_that_dies_halfway_or_garbles_its_report_is_a_gap(lab):
    job = lab.launch("mpich4", "allreduce", "sleep", "all", nodes=3, per_node=1)
    lab.settle(ranks=3)
    # The greeting is the second line, and the report the fourth.
    remote = lab.script("remote", """case $1 in
        login) shift; exec "$@" ;;
        node2) ssh "$@" | { sed -u '4 { s/.\\{200\\}$//; q; }'; kill $$; } ;;
        node3) ssh "$@" | sed -u '4 s/.\\{8\\}}/00000000}/' ;;
        *) exec ssh "$@" ;;
    esac""")
    capture = lab.attach(job, *ONE_ROUND, "--rsh", remote, timeout=40).json
    assert ranks_of(capture) == [0]
    assert sorted(unreached(capture)) == ["node2", "node3"]
    assert "damaged" in unreached(capture)["node3"]


@pytest.mark.long
def test_a_stopped_slurmd_and_then_slurmctld_are_gaps(lab):
    job = lab.launch("mpich4+pmi2+sbatch", "allreduce", "sleep", 1)
    lab.settle(ranks=4)
    lab.root("node2", "kill -STOP $(cat /run/slurmd.pid)")
    capture = lab.attach(job, "--samples", "1", "--timeout", "16", "--via", "srun", timeout=60).json
    assert (ranks_of(capture), list(unreached(capture))) == ([0, 1], ["node2"]), unreached(capture)

    lab.root("login", "kill -STOP $(cat /run/slurmctld.pid)")
    capture = lab.attach(job, *ONE_ROUND, "--hosts", "node[1-2]", timeout=40).json
    assert ranks_of(capture) == [0, 1, 2, 3]
    assert "scheduler-silent" in [gap["kind"] for gap in capture["gaps"]]


@pytest.mark.parametrize("samples", [20, pytest.param(1000, marks=pytest.mark.long)])
def test_ranks_may_exec_and_exit_while_they_are_sampled(lab, samples):
    job = lab.launch("mpich4", Path(__file__).with_name("restless.c"), nodes=1)
    eventually(lambda: {0, 1} <= {process.rank for process in lab.processes()}, "the ranks to start")
    capture = lab.attach(job, "--samples", samples, "--interval", "0", timeout=250).json
    assert not unreached(capture) and {0, 1} <= set(ranks_of(capture))

    watcher = lab.start([lab.product, "attach", job.id, "--samples", "1000", "--interval", "0", "--format", "json"])
    eventually(lambda: any((p.host, p.name) == ("node1", "wireup-trace") for p in lab.processes()), "an agent")
    (lab.home / "go").touch()
    assert job.wait() == 0
    watcher.wait()
    assert json.loads(watcher.output())["job"]["ended"]


@pytest.mark.long
def test_a_stranger_with_a_reused_pid_is_not_taken_for_the_jobs(lab):
    wrapper = lab.script("wrapper", '(sleep 999; :) & exec "$@"')
    job = lab.launch("mpich4", "allreduce", "sleep", "all", nodes=1, per_node=1, wrapper=[wrapper])
    lab.settle(ranks=1)
    pid = next(process.pid for process in lab.processes() if process.name == "sleep")
    remote = lab.script("remote", 'ssh "$@" | tee $1.frames')
    watcher = lab.start([lab.product, "attach", job.id, "--rsh", remote, "--interval", "10", "--format", "json"])
    frames = lab.home / "node1.frames"
    eventually(lambda: frames.exists() and frames.read_text().count("}") > 1, "the first sample")
    stranger = lab.root("node1", f"""kill {pid}; while [ -e /proc/{pid} ]; do sleep 0.05; done
        echo {pid - 1} >/proc/sys/kernel/ns_last_pid
        setpriv --reuid=mpiuser tail -f /dev/null &>/dev/null & echo $!""")
    assert int(stranger) == pid
    watcher.wait()
    capture = json.loads(watcher.output())
    [known] = [process for process in capture["processes"] if (process["host"], process["pid"]) == ("node1", pid)]
    first, *later = known["threads"][0]["stacks"]
    assert first is not None and set(later) == {None}
    assert '"tail"' not in watcher.output()


@pytest.mark.parametrize("how", ["mpich4", pytest.param("mpich4+pmi2+sbatch", marks=pytest.mark.long)])
def test_its_own_path_reaches_no_shell_unquoted_and_it_leaves_no_file(lab, how):
    folder = lab.home / "it's a $(touch expanded) `touch expanded`; *"
    folder.mkdir()
    program = shutil.copy(lab.product, folder)
    job = lab.launch(how, "allreduce", "sleep", "all", per_node=1)
    lab.settle(ranks=2)
    listing = f"find /tmp /var/tmp /dev/shm {lab.home} ! -type d | sort"
    before = [lab.root(host, listing) for host in lab.hosts]
    for options in ([], ["--rsh", "ssh"]):
        capture = lab.run([program, "attach", job.id, "--samples", "1", "--format", "json", *options]).json
        assert ranks_of(capture) == [0, 1]
        assert not any(route.get("message") for host in capture["hosts"] for route in host["routes"])
    assert [lab.root(host, listing) for host in lab.hosts] == before


def test_a_reply_that_comes_while_the_scheduler_is_asked_is_kept(lab):
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    lab.script("scontrol", '[ "$3" != step ] || sleep 5; exec /usr/bin/scontrol "$@"')
    slow = lab.script("slow", '[ "$1" = login ] || sleep 1; exec ssh "$@"')
    capture = lab.attach(f"--pid={job.pid}", "--samples", 1, "--hosts", "node1,node2", "--rsh", slow,
                         env={"PATH": f"{lab.home}:/usr/bin:/bin"}).json
    assert all(host["identity"] for host in capture["hosts"])
    assert ranks_of(capture) == [0, 1, 2, 3]


def test_a_dead_file_system_in_path_or_under_an_output_file_holds_nothing_up(lab):
    lab.root("login", DEAD_SCRATCH)
    assert lab.trace("list", env={"PATH": "/tmp/scratch/bin:/usr/bin"}, timeout=30).status == 0
    (lab.home / "job.out").write_text("Hello from rank 0 of 2\n")
    for command in (["probe"], ["analyze", "job.out"]):
        outcome = lab.trace(*command, "-o", "/tmp/scratch/hosts.json", timeout=30)
        assert outcome.status == 2 and "its file system does not answer" in outcome.stderr


@pytest.mark.long
@pytest.mark.unsanitized
def test_a_file_system_that_dies_during_the_write_does_not_cost_the_report(lab):
    stuck = lab.program(Path(__file__).with_name("libstuck_sync.c"))
    outcome = lab.trace("probe", "-o", "hosts.json", env={"LD_PRELOAD": stuck}, timeout=60)
    assert outcome.status == 2 and "its file system does not answer" in outcome.stderr
    assert "login" in outcome.stdout and not (lab.home / "hosts.json").exists()
