#!/usr/bin/python3
"""How each format's CPU time and size grow with the job, in one run. The target is growth in step with the ranks.
Then how fast each saved form is read, beside the parser alone and jq.

The capture is the tests' saved hang, with one waiting rank copied until the job has the size.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from lab.support import BUILD, ROOT  # noqa: E402

RANKS_PER_HOST = 64
VARIANTS = ["text", "json", "wireup", "markdown", "html", "perfetto", "folded", "dot", "text --redact"]


def enlarged(ranks: int) -> Any:
    capture = json.loads((ROOT / "tests" / "exporters" / "saved" / "version-1.json").read_text())
    process = next(process for process in capture["processes"] if process["rank"] == 0)
    host = next(host for host in capture["hosts"] if host["name"] == process["host"])
    events = [event for event in capture["timeline"] if event["rank"] == 0]
    first = capture["worlds"][0]["size"]
    added: list[dict[str, Any]] = [{"rank": rank, "host": f"n{rank // RANKS_PER_HOST}"}
                                   for rank in range(first, ranks)]
    capture["worlds"][0]["size"] = ranks
    capture["hosts"] += [{**host, "name": name} for name in sorted({str(who["host"]) for who in added})]
    capture["processes"] += [{**process, **who, "pid": 1000 + index} for index, who in enumerate(added)]
    capture["timeline"] += [{**event, **who} for event in events for who in added]
    capture["timeline"].sort(key=lambda event: event["time"])
    return capture


def cpu_seconds(status: int, *command: str | Path) -> float:
    """The best of five runs."""
    def once() -> float:
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, ended, usage = os.wait4(child.pid, 0)
        assert os.waitstatus_to_exitcode(ended) == status, command
        return usage.ru_utime + usage.ru_stime
    return min(once() for _ in range(5))


def compare_readers(capture: Path, folder: Path) -> None:
    product, compact, foreign = BUILD / "wireup-trace", folder / "large.wireup", folder / "foreign.json"
    subprocess.run([product, "analyze", capture, "-o", compact], stdout=subprocess.DEVNULL)
    # The value of an unknown field is parsed, and nothing of it is stored.
    foreign.write_text(f'{{"format": "wireup-trace", "version": 1, "kind": "capture", "x": {capture.read_text()}}}')
    floor = cpu_seconds(3, product, "analyze", foreign)
    print(f"\n{'reading':30} {'CPU s':>7} {'KiB':>8}  over the floor")
    for name, file, time in (("the floor: the parser alone", foreign, floor),
                             ("analyze of JSON", capture, cpu_seconds(1, product, "analyze", capture)),
                             ("analyze of the compact form", compact, cpu_seconds(1, product, "analyze", compact)),
                             ("jq empty", capture, cpu_seconds(0, "jq", "empty", capture))):
        print(f"{name:30} {time:7.2f} {file.stat().st_size / 1024:8.0f}  {time / floor:.1f}")


def measure(capture: Path, variant: str) -> tuple[float, int]:
    """CPU seconds, loading included, and bytes written."""
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen([BUILD / "wireup-trace", "analyze", capture, "--format", *variant.split()], stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        assert os.waitstatus_to_exitcode(status) == 1, f"{variant} did not report the stall"
        return usage.ru_utime + usage.ru_stime, out.tell()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=10_000, help="of the large job; the small one has a tenth")
    parser.add_argument("--keep", metavar="FILE", type=Path, help="also save the large capture")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.json"), arguments.keep or Path(folder, "large.json")
        small.write_text(json.dumps(enlarged(arguments.ranks // 10)))
        large.write_text(json.dumps(enlarged(arguments.ranks)))
        print(f"{'format':14} {'CPU s':>7} {'KiB':>8}  growth for 10 times the ranks")
        for variant in VARIANTS:
            (time_small, size_small), (time, size) = measure(small, variant), measure(large, variant)
            growth = f"time {time / time_small:.1f}, size {size / size_small:.1f}"
            print(f"{variant:14} {time:7.2f} {size / 1024:8.0f}  {growth}")
        compare_readers(large, Path(folder))


main()
