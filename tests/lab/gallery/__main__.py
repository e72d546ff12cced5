"""Runs real MPI jobs, broken and healthy, and holds what wireup-trace says against the right answers.

Exits with 1 for a miss that is not known. See docs/gallery.md.
"""

import argparse
import os
import subprocess
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import BUILD, Unavailable
from .cells import select
from .page import plain, write_page
from .pins import RELEASES, pin
from .recipe import Cell
from .scoring import Score, totals
from .staging import record


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gallery", description=__doc__)
    parser.add_argument("recipes", metavar="RECIPE", nargs="*", help="such as B1, or B for all of that letter")
    parser.add_argument("--launch", action="append", default=[], help="only this launch, such as mpich4 or 'ompi*'")
    parser.add_argument("--command", choices=("attach", "run", "probe"), help="only the cells that use this command")
    parser.add_argument("--bed", choices=("lab", "guest", "any"), default="any",
                        help="only the cells that run on this kernel, or only those that run in a QEMU guest")
    parser.add_argument("--captures", metavar="DIR", type=Path, default=BUILD / "gallery",
                        help="where each cell's capture and output are kept (build/gallery)")
    parser.add_argument("--jobs", metavar="N", type=int, default=3, help="clusters at a time (3)")
    parser.add_argument("--rescore", action="store_true", help="run no job: analyze the kept captures again")
    parser.add_argument("--resume", action="store_true", help="run only the cells that have no capture yet")
    parser.add_argument("--misses", action="store_true", help="print only the cells that miss")
    parser.add_argument("--list", action="store_true", help="print the cells and run none")
    parser.add_argument("--pin", choices=RELEASES,
                        help="keep the captures as that release's pins, and renew the tables in docs/gallery.md")
    arguments = parser.parse_args()
    if not (BUILD / "wireup-trace").exists():
        parser.error(f"there is no {BUILD}/wireup-trace: build it first")
    return arguments


def run_cell(cell: Cell, folder: Path) -> Score | None:
    for suffix in ("json", "log"):
        (folder / f"{cell.name}.{suffix}").unlink(missing_ok=True)
    try:
        record(cell, folder)
    except Unavailable as reason:
        print(f"{cell.name}: skipped: {reason}", file=sys.stderr)
        return None
    except (TimeoutError, AssertionError, subprocess.SubprocessError) as error:
        print(f"{cell.name}: {error}", file=sys.stderr)
    score = Score.of(cell, folder)
    print(f"{cell.name}: {score.result}", file=sys.stderr)
    return score


def rescore_cell(cell: Cell, folder: Path) -> Score | None:
    return Score.of(cell, folder) if (folder / f"{cell.name}.log").exists() else None


def main() -> int:
    arguments = parse_arguments()
    cells = select(arguments.recipes, arguments.launch, arguments.command, arguments.bed)
    if arguments.list:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        print(plain([[cell.recipe.name, cell.launch, cell.command, cell.recipe.title] for cell in cells]))
        return 0

    arguments.captures.mkdir(parents=True, exist_ok=True)

    def score_cell(cell: Cell) -> Score | None:
        is_kept = arguments.rescore or arguments.resume and (arguments.captures / f"{cell.name}.json").exists()
        return (rescore_cell if is_kept else run_cell)(cell, arguments.captures)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        scored = list(pool.map(score_cell, [cell for cell in cells if not cell.recipe.in_guest]))
    with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) // 2)) as pool:  # A guest keeps two cores busy.
        scored += pool.map(score_cell, [cell for cell in cells if cell.recipe.in_guest])
    scores = [score for score in scored if score]
    if not scores:
        sys.exit("gallery: no cell was scored; --list shows the recipes and launches")

    rows = [[s.cell.recipe.name, s.cell.launch, s.cell.command, s.expected, s.reported, s.result]
            for s in scores if s.misses or not arguments.misses]
    print(plain([["RECIPE", "LAUNCH", "COMMAND", "EXPECTED", "REPORTED", "RESULT"], *rows]), end="\n\n")
    print(plain(totals(scores)))
    if len(scores) < len(cells):
        print(f"{len(cells) - len(scores)} of {len(cells)} cells were not run")
    if arguments.pin:
        pin(arguments.pin, [score.cell for score in scores if score.verdict], arguments.captures)
        write_page()
    return int(any(score.is_new_miss for score in scores))


sys.exit(main())
