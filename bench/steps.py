#!/usr/bin/python3
"""How the time to a verdict grows with the number of stalled steps. Each is a copy of a made-up step of four ranks."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from lab import BUILD, ROOT  # noqa: E402


def capture_with(steps: int) -> bytes:
    capture: dict[str, Any] = json.loads((ROOT / "tests/diagnosis/made-up/two-late-steps.json").read_text())
    ranks = [process for process in capture["processes"] if process.get("world") == 0]
    capture["worlds"] = [{"name": f"step {step}", "size": len(ranks)} for step in range(steps)]
    capture["processes"] = [{**rank, "world": step, "pid": 1000 * step + rank["pid"]}
                            for step in range(steps) for rank in ranks]
    return json.dumps(capture).encode()


def seconds_for(steps: int) -> tuple[float, int]:
    """The best of five, and the lines of the report."""
    capture = capture_with(steps)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        report = subprocess.run([BUILD / "wireup-trace", "analyze", "-"], input=capture, capture_output=True).stdout
        times.append(time.perf_counter() - start)
    assert b"stalled[rank-not-in-init]" in report
    return min(times), report.count(b"\n")


def main() -> None:
    results = {steps: seconds_for(steps) for steps in (1000, 10000)}
    for steps, (seconds, lines) in results.items():
        print(f"{steps} stalled steps: {seconds:.2f} s, {lines} lines")
    print(f"ten times the steps take {results[10000][0] / results[1000][0]:.1f} times as long")


if __name__ == "__main__":
    main()
