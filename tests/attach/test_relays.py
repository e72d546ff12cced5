"""Beyond the fan-out agents start agents, and a relay's trouble costs no other host its report."""

import json
import signal
import time

import pytest

from lab import Lab, eventually
from lab.agents import agents_on, logins_from, send_signal
from lab.schema import validated

NODES = 7  # With a fan-out of 2, the last is on the third level.
LONG = pytest.mark.long


@pytest.fixture(scope="module")
def shared_hang():
    """A cluster, and a job on all its nodes whose last rank is late."""
    with Lab(nodes=NODES, ttl=600) as lab:
        job = lab.launch("mpich4", "allreduce", "sleep", NODES - 1, nodes=NODES, per_node=1)
        lab.settle(ranks=NODES)
        yield lab, job


@pytest.fixture
def hung(shared_hang):
    """That cluster and job. A test must leave no agent behind, which the next test would take for its own."""
    yield shared_hang
    assert_nothing_is_left(shared_hang[0])


def start_attach(lab, job, *options):
    (lab.home / "relayed.json").unlink(missing_ok=True)
    attach = lab.start([lab.product, "attach", job.id, "--fan-out", 2, "--stall-timeout", 1, "-o", "relayed.json",
                        *options])
    eventually(lambda: all(agents_on(lab, host) for host in lab.nodes), "an agent on every node")
    return attach


def routes(capture):
    return {host["name"]: [(route["via"], route["outcome"], route.get("message") or "") for route in host["routes"]]
            for host in capture["hosts"] if host["name"] != "login"}


def relays(capture):
    """For each node, the host that logged in to it."""
    return {host: message.removeprefix("through ") if message.startswith("through ") else "login"
            for host, [(_, _, message)] in routes(capture).items()}


def assert_is_whole(capture):
    assert (capture["verdict"]["cause"], capture["verdict"]["ranks"]) == ("rank-not-in-init", [NODES - 1])
    assert capture["gaps"] == []
    assert [[outcome for _, outcome, _ in each] for each in routes(capture).values()] == [["answered"]] * NODES


def assert_nothing_is_left(lab):
    # Sooner than a lease would run out.
    eventually(lambda: not any(agents_on(lab, host) or logins_from(lab, host) for host in lab.hosts),
               "every agent and ssh to end", timeout=10)


@pytest.mark.parametrize("options", [[], pytest.param(["--rsh", "ssh {host} nice"], marks=LONG)])
def test_no_host_logs_in_to_more_than_the_fan_out(hung, options):
    lab, job = hung
    capture = lab.attach(job, "--fan-out", 2, *options).json
    assert_is_whole(capture)
    above = list(relays(capture).values())
    assert max(above.count(host) for host in above) == above.count("login") == 2


def test_up_to_the_fan_out_every_login_is_direct(hung):
    lab, job = hung
    assert set(relays(lab.attach(job, "--fan-out", NODES).json).values()) == {"login"}


@pytest.mark.parametrize("number, level", [
    (signal.SIGKILL, 1), (signal.SIGSTOP, 1), pytest.param(signal.SIGKILL, 2, marks=LONG), (signal.SIGSTOP, 2)])
def test_the_hosts_of_a_relay_that_dies_or_hangs_are_reached_anew(hung, number, level):
    lab, job = hung
    # The new agents may start only for the second sample, and must live long enough to be seen.
    attach = start_attach(lab, job, "--interval", 3, "--samples", 3)
    hosts = ["login"]
    for _ in range(level):
        hosts = [host for above in hosts for host in logins_from(lab, above) if logins_from(lab, host)]
    relay = hosts[0]
    behind = {host: agents_on(lab, host) for host in logins_from(lab, relay)}
    [pid] = agents_on(lab, relay)
    send_signal(lab, relay, pid, number)
    try:
        eventually(lambda: all(set(agents_on(lab, host)) - set(old) for host, old in behind.items()), "new agents")
        assert attach.wait() == 1
    finally:
        send_signal(lab, relay, pid, signal.SIGCONT)
    capture = validated(json.loads((lab.home / "relayed.json").read_text()))
    assert_is_whole(capture)
    assert relay not in relays(capture).values()


@LONG
def test_a_sample_that_a_relay_loses_half_way_is_still_back_in_time(hung):
    """To follow for the whole time again would pass the deadline of 22 s."""
    lab, job = hung
    attach = start_attach(lab, job, "--samples", 1, "--follow", 14, "--timeout", 8)
    time.sleep(9)
    relay = logins_from(lab, "login")[0]
    send_signal(lab, relay, *agents_on(lab, relay))
    attach.wait()
    assert_is_whole(validated(json.loads((lab.home / "relayed.json").read_text())))


@pytest.mark.parametrize("wall", ["reject with tcp reset", "drop"])
def test_where_relays_cannot_log_in_only_a_host_at_fault_is_a_gap(hung, wall):
    lab, job = hung
    for host in lab.nodes:
        rules = [f"ip saddr != 10.77.0.254 tcp dport 22 {wall}",
                 *(["tcp dport 22 tcp flags syn reject with tcp reset"] if host == "node5" else [])]
        lab.root(host, ["nft", "table ip wall { chain input { type filter hook input priority 0; "
                        f"{'; '.join(rules)}; }}; }}"])
    try:
        relayed = lab.attach(job, "--fan-out", 2).json
        direct = lab.attach(job).json
    finally:
        for host in lab.nodes:
            lab.root(host, "nft delete table ip wall")
    assert routes(relayed) == routes(direct) and relayed["gaps"] == direct["gaps"]
    assert [(gap["host"], routes(relayed)["node5"][0][1]) for gap in relayed["gaps"]] == [
        ("node5", "connection-refused")]


def test_killing_wireup_trace_leaves_no_relay_ssh_or_agent(hung):
    lab, job = hung
    send_signal(lab, "login", start_attach(lab, job, "--samples", 1000).pid)
    assert_nothing_is_left(lab)


@pytest.mark.unsanitized  # The TSan build has 140 MB, and is not copied before a direct login takes over.
def test_relays_pass_the_program_on(hung):
    lab, job = hung
    private = "/tmp/bin/wireup-trace"  # No other host has login's /tmp.
    lab.run(["install", "-D", lab.product, private], check=True)
    capture = lab.run([private, "attach", job.id, "--fan-out", 2, "--format", "json", "--stall-timeout", 1]).json
    assert_is_whole(capture)
    assert set(relays(capture).values()) > {"login"}


@pytest.mark.parametrize("value", ["1", "-2", "many"])
def test_a_fan_out_that_makes_no_tree_is_refused(hung, value):
    outcome = hung[0].trace("probe", "--fan-out", value)
    assert outcome.status == 2 and "--fan-out" in outcome.stderr
