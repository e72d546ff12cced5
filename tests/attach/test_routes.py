"""Each host is reached by the first route that works, and one that none reaches is a gap."""

import pytest


def routes_of(outcome, name):
    host = next(host for host in outcome.json["hosts"] if host["name"] == name)
    return {route["via"]: route["outcome"] for route in host["routes"]}


def test_ssh_stands_in_for_srun_and_a_host_with_neither_is_a_gap(lab):
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    by_ssh = lab.attach(job, "--via", "ssh")
    assert (routes_of(by_ssh, "node2"), by_ssh.verdict["ranks"]) == ({"ssh": "answered"}, [3])

    lab.root("node2", "kill -STOP $(pidof slurmd)")
    fallen_back = lab.attach(job)
    assert routes_of(fallen_back, "node2") == {"srun": "timed-out", "ssh": "answered"}
    assert fallen_back.verdict["ranks"] == [3]

    lab.root("node2", "kill -STOP $(</run/sshd.pid)")
    partial = lab.attach(job, "--timeout", 8)
    assert [gap["host"] for gap in partial.json["gaps"] if gap["kind"] == "host-unreachable"] == ["node2"]
    assert sorted(p["rank"] for p in partial.json["processes"] if p["role"] == "rank") == [0, 1]
    # What was not seen is neither fine nor accused.
    assert partial.verdict["state"] == "stalled"
    assert partial.verdict["cause"] not in ("rank-exited-early", "rank-not-in-init")


@pytest.mark.long
def test_rsh_puts_the_host_where_it_is_told_and_its_chatter_does_no_harm(lab):
    job = lab.launch("ompi4", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    outcome = lab.attach(job, "--rsh", "echo 'Welcome {to} {host}'; ssh {host} nice")
    assert (routes_of(outcome, "node1"), outcome.verdict["ranks"]) == ({"rsh": "answered"}, [3])
