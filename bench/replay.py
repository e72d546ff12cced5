#!/usr/bin/python3
"""A replay: the reports of two real agents, renumbered to stand for thousands of hosts, through the real merge.

It measures decoding, merge, verdict, text, saving and reopening, and not the start of that many agents. Needs root, for
the lab.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from lab import BUILD, Lab  # noqa: E402


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float
    output: str


def cost_of(*command: str | Path) -> Cost:
    with tempfile.TemporaryFile("w+") as out:
        start = time.monotonic()
        _, _, usage = os.wait4(subprocess.Popen(command, stdout=out).pid, 0)
        seconds = time.monotonic() - start
        out.seek(0)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out.read())


def reopen(saved: Path, ranks: int) -> Cost:
    floor = cost_of("zstd", "--test", "--quiet", saved)
    cost = cost_of(BUILD / "wireup-trace", "analyze", saved)
    assert f"stalled[rank-not-in-init]: rank {ranks - 1} " in cost.output, cost.output
    print(f"  saved in {saved.stat().st_size / 1e6:.1f} MB (target 50); reopened to the report in {cost.seconds:.2f} s "
          f"(target 10), {cost.cpu_seconds:.2f} s of CPU and {cost.mebibytes:.0f} MiB (target 1 GB)")
    print(f"  the floor, zstd alone: {floor.cpu_seconds:.2f} s of CPU", flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hosts", type=int, default=8192)
    parser.add_argument("--ranks-per-host", type=int, default=128)
    arguments = parser.parse_args()
    per_host = arguments.ranks_per_host
    with Lab(ttl=900) as lab:
        job = lab.launch("mpich4", "allreduce", "sleep", 2 * per_host - 1, per_node=per_host)
        lab.settle(ranks=2 * per_host, quiet=6, timeout=600)
        recorder = lab.script("recorder", 'host=$1; shift; ssh "$host" "$@" | tee "$host.frames"')
        assert lab.attach(job, "--rsh", recorder).verdict["ranks"] == [2 * per_host - 1]
        reports = [(lab.home / f"{host}.frames").read_bytes() for host in lab.hosts]
    folder = BUILD / "bench/replay"
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{role}.frames" for role in ("launcher", "waiting", "culprit")]
    for path, report in zip(paths, reports):
        path.write_bytes(report)
    costs = []
    for hosts in (arguments.hosts // 10, arguments.hosts):
        saved = folder / f"{hosts}-hosts.wireup"
        subprocess.run([BUILD / "bench/replay_bench", str(hosts), *paths, saved], check=True)
        costs.append(reopen(saved, hosts * per_host))
    small, large = costs
    print(f"reopening 10 times the ranks takes {large.cpu_seconds / small.cpu_seconds:.1f} times the CPU time and "
          f"{large.mebibytes / small.mebibytes:.1f} times the memory")


if __name__ == "__main__":
    main()
