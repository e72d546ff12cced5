"""Hosts that lack the program: it is in login's own /tmp here, which no other host has."""

import zlib

import pytest

from lab import eventually

PRIVATE = "/tmp/bin/wireup-trace"
SENT = "a copy of the program was sent"
# Like kubectl exec and flux exec, it has no shell read its words again, and no status 127.
WITHOUT_SHELL = """host=$1; shift; ssh "$host" "$(for word; do printf "'%s' " "$word"; done)" || exit 1"""


def attach(lab, job, *options):
    lab.run(["install", "-D", lab.product, PRIVATE], check=True)
    return lab.run([PRIVATE, "attach", job.id, "--format", "json", "--stall-timeout", "1", "--interval", "0.3",
                    *options]).json


def routes(capture):
    return {host["name"]: [(route["via"], route["outcome"], route.get("message") or "") for route in host["routes"]]
            for host in capture["hosts"] if host["name"] != "login"}


def greeting_of_version(version):
    def text(content):
        return bytes([len(content)]) + content
    greeting = text(version.encode()) + text(b"") + text(b"")
    return "{wireup-trace:" + (bytes([0, len(greeting)]) + text(zlib.compress(greeting))).hex() + "}"


def assert_nothing_is_left(lab):
    eventually(lambda: not any(lab.run("pgrep -f serve-[a]gent", host).stdout for host in lab.nodes), "agents to end")
    for host in lab.nodes:
        assert lab.root(host, f"find /tmp /dev/shm /var/tmp {lab.home} -name 'wireup-trace.*'") == ""


def test_sends_the_agent_by_ssh_and_rsh_where_it_is_missing_or_of_another_version(lab):
    job = lab.launch("mpich4", "allreduce", "sleep", 3)
    same_release = lab.trace("--version").stdout.split()[-1]  # with other messages
    other = lab.script("other", f"echo '{greeting_of_version(same_release)}'; exec cat >/dev/null")
    lab.root("node1", ["install", "-D", other, PRIVATE])
    lab.root("node2", "mount -o remount,noexec /tmp")
    lab.settle(ranks=4)
    for via, options in [("ssh", []), ("rsh", ["--rsh", lab.script("remote", WITHOUT_SHELL)])]:
        capture = attach(lab, job, *options)
        assert routes(capture) == {host: [(via, "answered", SENT)] for host in lab.nodes}
        assert capture["verdict"]["ranks"] == [3]
    assert_nothing_is_left(lab)


def test_sends_the_agent_by_srun_and_leaves_no_mark_on_the_job(lab):
    job = lab.launch("mpich4+pmi2+sbatch", "allreduce", "sleep", 3)
    lab.root("node1", ["install", "-D", lab.product, PRIVATE])
    lab.settle(ranks=4)
    capture = attach(lab, job, "--via", "srun")
    assert routes(capture) == {"node1": [("srun", "answered", "")], "node2": [("srun", "answered", SENT)]}
    assert capture["verdict"]["ranks"] == [3]
    assert_nothing_is_left(lab)
    assert "DerivedExitCode=0:0" in lab.run(["scontrol", "--details", "show", "job", job.id]).stdout


# Without --via, ssh would join in whenever srun is slow.
@pytest.mark.parametrize("via", ["srun", "ssh"])
def test_says_which_build_a_host_with_another_processor_needs(lab, via):
    job = lab.launch("mpich4+pmi2+sbatch", "allreduce", "sleep", 1)
    lab.settle(ranks=4)
    lab.root("node2", ["mount", "--bind", lab.script("uname", "echo aarch64"), "/usr/bin/uname"])
    capture = attach(lab, job, "--via", via)
    complaint = ("its processor is aarch64, and wireup-trace for that is neither on its PATH "
                 f"nor here at {PRIVATE}-aarch64")
    assert routes(capture) == {"node1": [(via, "answered", SENT)], "node2": [(via, "agent-not-found", complaint)]}
    assert [gap["host"] for gap in capture["gaps"] if complaint in gap["message"]] == ["node2"]
    assert capture["verdict"]["ranks"] == [1]
    assert_nothing_is_left(lab)
    assert "DerivedExitCode=0:0" in lab.run(["scontrol", "--details", "show", "job", job.id]).stdout


@pytest.mark.long
@pytest.mark.parametrize("how, via", [("mpich4", "ssh"), ("mpich4+pmi2+sbatch", "srun")])
def test_says_why_a_copy_cannot_run(lab, how, via):
    job = lab.launch(how, "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    lab.root("node1", f"for d in /tmp /dev/shm /var/tmp {lab.directory}; do mount -o remount,bind,noexec $d; done")
    lab.root("node2", f"mount --bind /dev/null $(ldd {lab.product} | awk '/libdw/ {{ print $3 }}')")
    gaps = {gap["host"]: gap["message"] for gap in attach(lab, job, "--via", via)["gaps"]
            if gap["kind"] == "host-unreachable"}
    assert "can hold and run a copy" in gaps["node1"]
    assert "libdw.so.1, which this build of wireup-trace needs" in gaps["node2"]
