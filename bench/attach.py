#!/usr/bin/python3
"""Attach on the hung ranks of one host, beside eu-stack and gdb on each process, in one run. Needs root, for the lab.

All tools run on the job's host as the job's user, in turns. Times are wall-clock medians, process start included.
"""

import argparse
import json
import re
import statistics
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from lab import BUILD, STACKS, Lab  # noqa: E402

# Runs a shell command, and prints the seconds that it took and the most memory that any one of its processes used.
TIMER = """#!/usr/bin/python3
import os, sys, time
start = time.perf_counter()
pid = os.posix_spawn("/bin/sh", ["sh", "-c", "exec >/dev/null 2>&1; " + sys.argv[1]], os.environ)
usage = os.wait4(pid, 0)[2]
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
"""


def equal_stacks(lab: Lab, capture: Any) -> tuple[int, int]:
    """Of the main threads, how many have the frames that eu-stack gives, judged by their addresses within a page."""
    equal = total = 0
    for process in capture["processes"]:
        printed = lab.run(["eu-stack", "-q", "-1", "-p", process["pid"]], "node1").stdout
        theirs = [int(address, 16) % 4096 for address in re.findall(r"^#\d+\s+(0x\w+)", printed, re.MULTILINE)]
        index = process["threads"][0]["stacks"][-1]
        ours = [] if index is None else [frame["offset"] % 4096 for frame in capture["stacks"][index]]
        total += 1
        # A return address may be given as it is, or as its call's last byte.
        equal += len(ours) == len(theirs) and all((a - b) % 4096 <= 1 for a, b in zip(theirs, ours))
    return equal, total


def measure(stack: str, ranks: int, rounds: int, gdb_processes: int) -> None:
    with Lab(nodes=1, ttl=1800) as lab:
        timer = lab.home / "timer"
        timer.write_text(TIMER)
        timer.chmod(0o755)
        stacks_alone = lab.install(BUILD / "bench/stacks_bench")
        job = lab.start([STACKS[stack].mpiexec, "-n", ranks, lab.program("allreduce", stack), "sleep", 0], "node1")
        lab.settle(ranks=ranks, quiet=3, timeout=900)
        processes = list(lab.processes())
        pids = [str(process.pid) for process in processes]
        commands = {
            "attach --samples 1": f"exec {lab.product} attach --pid {job.pid} --samples 1",
            "its stacks alone": f"exec {stacks_alone} stacks {' '.join(pids)}",
            "bare stop and release": f"exec {stacks_alone} floor {' '.join(pids)}",
            "reading maps alone": f"exec {stacks_alone} maps {' '.join(pids)}",
            "eu-stack": "; ".join(f"eu-stack -p {pid}" for pid in pids),
        }

        def timed(command: str) -> list[float]:
            return [float(word) for word in lab.run([timer, command], "node1", timeout=900, check=True).stdout.split()]

        runs = [{name: timed(command) for name, command in commands.items()} for _ in range(rounds)]
        seconds = {name: statistics.median(run[name][0] for run in runs) for name in commands}
        some = pids[-gdb_processes:]
        gdb = "; ".join(f"gdb -nx -batch -readnever -ex 'thread apply all bt' -p {pid}" for pid in some)
        seconds[f"gdb, from {len(some)} processes"] = gdb_seconds = timed(gdb)[0] * len(pids) / len(some)

        spinning = sum(process.state == "R" for process in processes)
        threads = sum(process.threads for process in processes)
        print(f"{STACKS[stack].title}, {ranks} ranks: {len(pids)} processes, {threads} threads, {spinning} spinning")
        for name, took in seconds.items():
            print(f"  {name:24} {took * 1000:9.1f} ms   eu-stack / it: {seconds['eu-stack'] / took:6.1f}"
                  f"   gdb / it: {gdb_seconds / took:7.1f}")
        pauses = json.loads(lab.run([stacks_alone, "stacks", *pids], "node1", check=True).stdout)
        if pauses:
            print(f"  {len(pauses)} threads paused: median {statistics.median(pauses) * 1000:.3f} ms, "
                  f"longest {max(pauses) * 1000:.3f} ms")
        print(f"  largest process of attach: {max(run['attach --samples 1'][1] for run in runs):.0f} MB")
        if not spinning:
            equal, total = equal_stacks(lab, lab.attach(job, "--samples", 1, host="node1").json)
            print(f"  main threads with eu-stack's frames: {equal} of {total}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=["mpich4:64", "mpich4:256", "mpich5:8"], metavar="STACK:RANKS",
                        help="mpich4's ranks wait asleep, and mpich5's spin")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--gdb-processes", type=int, default=16, help="gdb's time is scaled up from this many")
    arguments = parser.parse_args()
    for job in arguments.jobs:
        stack, ranks = job.split(":")
        measure(stack, int(ranks), arguments.rounds, arguments.gdb_processes)


if __name__ == "__main__":
    main()
