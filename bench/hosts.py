#!/usr/bin/python3
"""A default attach on many lab hosts. Needs root.

routes: by ssh and by srun, beside a parallel `true`, in one run.
relays: with a small fan-out, beside direct logins in the same run, and with a relay that dies and one that hangs.
"""

import argparse
import contextlib
import json
import os
import signal
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from lab import Job, Lab, eventually  # noqa: E402
from lab.agents import agents_on, logins_from, send_signal  # noqa: E402

PAUSE = 1.0  # between the two samples of a default attach
# Runs the agent that --rsh hands it, and appends the CPU seconds that the agent used to a file.
CPU_TIMER = """#!/usr/bin/python3
import os, sys
usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
print(usage.ru_utime + usage.ru_stime, file=open("agents.cpu", "a"))
"""


def compare_routes(count: int, rounds: int) -> None:
    with Lab(nodes=count, slurm=True, ttl=900) as lab:
        job = lab.launch("mpich4+pmi2", "allreduce", "sleep", count - 1, nodes=count, per_node=1)
        lab.settle(ranks=count, quiet=6)
        bare = {
            "ssh": "".join(f"ssh -n {host} true & " for host in lab.nodes) + "wait",
            "srun": f"srun --jobid={job.id} --overlap --mpi=none --nodes={count} --ntasks-per-node=1 true",
        }

        def timed(command: str, status: int = 0) -> float:
            start = time.perf_counter()
            outcome = lab.run(command)
            assert outcome.status == status, outcome
            return time.perf_counter() - start

        print(f"{count} hosts with one rank each; wall-clock medians")
        for route, true in bare.items():
            floors, attaches = [], []
            for _ in range(rounds):
                time.sleep(6)  # Our own stops look like progress for the length of the stall timeout.
                floors.append(timed(true))
                attaches.append(timed(f"{lab.product} attach {job.id} --via {route}", status=1))
            floor, attach = statistics.median(floors), statistics.median(attaches)
            print(f"  {route:5} true {floor:5.2f} s   attach {attach:5.2f} s   "
                  f"less its pause, over true: {(attach - PAUSE) / floor:4.2f}")

        timer = lab.home / "cpu-timer"
        timer.write_text(CPU_TIMER)
        timer.chmod(0o755)
        time.sleep(6)
        lab.trace("attach", job.id, "--rsh", f"ssh {{host}} {timer}")
        time.sleep(1)
        seconds = [float(line) for line in (lab.home / "agents.cpu").read_text().split()]
        print(f"  CPU time of an agent: median {statistics.median(seconds) * 1000:.1f} ms, "
              f"most {max(seconds) * 1000:.1f} ms, of {len(seconds)}")


def measure_attach(lab: Lab, job: Job, name: str, fan_out: int, fault: int | None = None) -> bool:
    """Prints a row, and says whether every host answered. The fault is a signal for a relay of the first level."""
    eventually(lambda: not any(agents_on(lab, host) for host in lab.nodes), "earlier agents to end")
    time.sleep(6)  # Our own stops look like progress for the length of the stall timeout.
    start = time.perf_counter()
    attach = lab.start([lab.product, "attach", job.id, "--fan-out", fan_out, "--timeout", 120, "-o", "relays.json"])
    most_logins = most_descriptors = 0
    victim = None
    while attach.running:
        logins = logins_from(lab, "login")
        most_logins = max(most_logins, len(logins))
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            most_descriptors = max(most_descriptors, len(os.listdir(lab.proc("login") / f"{attach.pid}/fd")))
        # The worst moment: once the last host has its agent, a relay has all its hosts to lose.
        if fault and victim is None and agents_on(lab, lab.nodes[-1]):
            relay = max(logins, key=lambda host: len(logins_from(lab, host)))
            victim = relay, agents_on(lab, relay)[0]
            send_signal(lab, *victim, fault)
        time.sleep(0.2)
    seconds = time.perf_counter() - start
    assert (victim is None) == (fault is None)
    if victim:
        send_signal(lab, *victim, signal.SIGCONT)
    capture = json.loads((lab.home / "relays.json").read_text())
    answered = sum(host["answered"] for host in capture["hosts"] if host["name"] != "login")
    verdict = capture["verdict"]
    print(f"  {name:16} {seconds:5.1f} s   at most {most_logins:3} ssh and {most_descriptors:4} descriptors   "
          f"{answered} answered   {verdict['cause']} {verdict['ranks']}", flush=True)
    return bool(answered == len(lab.nodes) and verdict["ranks"] == [len(lab.nodes) - 1])


def compare_relays(count: int, fan_out: int) -> bool:
    with Lab(nodes=count, ttl=1200) as lab:
        job = lab.launch("mpich4", "allreduce", "sleep", count - 1, nodes=count, per_node=1)
        lab.settle(ranks=count, quiet=6, timeout=300)
        print(f"{count} hosts with one rank each, by ssh; processes and descriptors are those on the user's host")
        return all([measure_attach(lab, job, "direct logins", count),
                    measure_attach(lab, job, f"fan-out {fan_out}", fan_out),
                    measure_attach(lab, job, "a relay dies", fan_out, signal.SIGKILL),
                    measure_attach(lab, job, "a relay hangs", fan_out, signal.SIGSTOP)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["routes", "relays"])
    parser.add_argument("--hosts", type=int, default=32, help="for the routes")
    parser.add_argument("--rounds", type=int, default=5, help="for the routes")
    parser.add_argument("--relayed-hosts", type=int, default=200)
    parser.add_argument("--fan-out", type=int, default=8)
    arguments = parser.parse_args()
    if arguments.only != "relays":
        compare_routes(arguments.hosts, arguments.rounds)
    return 0 if arguments.only == "routes" or compare_relays(arguments.relayed_hosts, arguments.fan_out) else 1


if __name__ == "__main__":
    sys.exit(main())
