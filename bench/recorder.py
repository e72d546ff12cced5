#!/usr/bin/python3
"""The CPU time that the recorder adds to start-up, beside that of `strace -f`, in one run. Needs root, for the lab.

A job runs on one host, so that all of its processes are waited for and counted. Each round runs the variants once, in a
new order. The targets are 3 % for the recorder, and 10 % for the row `run`, which adds wireup-trace itself.

One job's time differs from the next by more than the target, so rounds go on until the median is known well enough.
"""

import argparse
import math
import os
import random
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from lab import Lab, Launch  # noqa: E402

TARGETS = {"recorder": 1.03, "run": 1.10}
FIRST_ROUNDS = 21  # Only these run strace, which is slow.
PRECISION = 0.015  # the width of the interval that ends the rounds
# Runs a command, and appends the CPU seconds of it and all its descendants to the file.
TIMER = """#!/usr/bin/python3
import os, sys
pid = os.spawnvp(os.P_NOWAIT, sys.argv[2], sys.argv[2:])
_, status, usage = os.wait4(pid, 0)
print(usage.ru_utime + usage.ru_stime, file=open(sys.argv[1], "a"))
sys.exit(status != 0)
"""


def median_ratio(seconds: list[float], plain: list[float]) -> tuple[float, float, float]:
    """The median over the rounds, between the ends of its 95 % confidence interval, which assumes no distribution."""
    ratios = sorted(a / b for a, b in zip(seconds, plain))
    outside = max(0, math.floor(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))))
    return ratios[outside], statistics.median(ratios), ratios[-1 - outside]


def measure(lab: Lab, stack: str, ranks: int, patience: float) -> dict[str, list[float]]:
    timer = lab.home / "timer"
    timer.write_text(TIMER)
    timer.chmod(0o755)
    launch = Launch.parse(stack)
    options = ["--oversubscribe"] if launch.stack.launcher == "ompi" else []
    job = [launch.stack.mpiexec, *options, "-n", str(ranks), lab.program("allreduce", stack)]

    def timed(name: str) -> list[str]:
        return [str(timer), f"{stack}.{name}"]

    variants = [
        [*timed("plain"), *job],
        [lab.product, "run", "--", *timed("recorder"), *job],
        [*timed("run"), lab.product, "run", "--", *job],
        [*timed("strace"), "strace", "-f", "-o", "/dev/null", *job],
    ]
    order = random.Random(1)

    def run_round(commands: list[list[str]]) -> None:
        for command in order.sample(commands, len(commands)):
            lab.run(command, check=True, timeout=300)

    def times(name: str) -> list[float]:
        return [float(line) for line in (lab.home / f"{stack}.{name}").read_text().split()]

    def is_precise() -> bool:
        intervals = [median_ratio(times(name), times("plain")) for name in TARGETS]
        return all(high - low <= PRECISION for low, _, high in intervals)

    end = time.monotonic() + patience
    for _ in range(FIRST_ROUNDS):
        run_round(variants)
    while time.monotonic() < end and not is_precise():
        run_round(variants[:-1])
    return {name: times(name) for name in ("plain", "recorder", "run", "strace")}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stacks", nargs="+", default=["mpich5", "ompi4"], metavar="STACK")
    parser.add_argument("--ranks", type=int, default=min(8, len(os.sched_getaffinity(0))),
                        help="with more than there are cores, ranks spin and the times say little")
    parser.add_argument("--seconds", type=float, default=400, help="no further round of a stack starts after this")
    arguments = parser.parse_args()
    is_met = True
    with Lab(nodes=1, ttl=int(len(arguments.stacks) * (arguments.seconds + 600))) as lab:
        for stack in arguments.stacks:
            times = measure(lab, stack, arguments.ranks, arguments.seconds)
            print(f"{stack}, {arguments.ranks} ranks: CPU time, and its ratio to the plain job's in the same round")
            for name, seconds in times.items():
                low, ratio, high = median_ratio(seconds, times["plain"])
                median = statistics.median(seconds)
                print(f"  {name:9} {median:6.3f} s  {ratio:5.3f}x  ({low:.3f} to {high:.3f}, {len(seconds)} rounds)")
                is_met = is_met and ratio <= TARGETS.get(name, math.inf)
    targets = " and ".join(f"{ratio:.2f}x for {name}" for name, ratio in TARGETS.items())
    print(f"the targets of {targets} are {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
