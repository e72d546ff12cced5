"""Runs and scores the gallery's cells. The opening comment of scripts/gallery is its help."""

import argparse
import os
import subprocess
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import BUILD, Unavailable
from ..support import THIS_RELEASE
from . import pins
from .cells import select
from .page import causes, plain, write_page
from .recipe import Cell
from .scoring import Score, totals
from .staging import record


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gallery", add_help=False,
                                     usage="%(prog)s [OPTION...] [RECIPE...]; --help lists the options")
    parser.add_argument("recipes", metavar="RECIPE", nargs="*")
    parser.add_argument("--launch", action="append", default=[])
    parser.add_argument("--command", choices=("attach", "run", "probe"))
    parser.add_argument("--bed", choices=("lab", "guest", "any"), default="any")
    parser.add_argument("--captures", type=Path, default=BUILD / "gallery")
    parser.add_argument("--jobs", type=int, default=6)
    parser.add_argument("--rescore", action="store_true")
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--second-try", action="store_true")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--causes", action="store_true")
    parser.add_argument("--list", action="store_true")
    pinning = parser.add_mutually_exclusive_group()
    pinning.add_argument("--pinned", choices=pins.RELEASES)
    pinning.add_argument("--pin", choices=pins.RELEASES)
    arguments = parser.parse_args()
    if not arguments.list and not (BUILD / "wireup-trace").exists():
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


def score_cells(cells: list[Cell], arguments: argparse.Namespace) -> list[Score]:
    arguments.captures.mkdir(parents=True, exist_ok=True)

    def score_cell(cell: Cell) -> Score | None:
        is_kept = arguments.rescore or arguments.resume and (arguments.captures / f"{cell.name}.json").exists()
        return (rescore_cell if is_kept else run_cell)(cell, arguments.captures)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        scored = list(pool.map(score_cell, [cell for cell in cells if not cell.recipe.in_guest]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:  # On average a guest keeps one core busy.
        scored += pool.map(score_cell, [cell for cell in cells if cell.recipe.in_guest])
    return [score for score in scored if score]


def table_of(scores: list[Score]) -> list[list[str]]:
    return [["RECIPE", "LAUNCH", "COMMAND", "EXPECTED", "REPORTED", "RESULT", "TITLE"],
            *([s.cell.recipe.name, s.cell.launch, s.cell.command, s.expected, s.reported, s.result, s.cell.recipe.title]
              for s in scores)]


def after_second_try(misses: list[Score], folder: Path) -> list[Score]:
    """Runs the cells that may have missed by chance once more, one at a time. Returns the misses that stand."""
    folder.mkdir(exist_ok=True)
    again = [run_cell(miss.cell, folder) or miss for miss in misses if not miss.breaks_a_promise]
    if again:
        print(f"\nThe second try, which the totals do not count:\n{plain(table_of(again))}")
    return [miss for miss in misses if miss.breaks_a_promise] + [score for score in again if score.is_new_miss]


def main() -> int:
    arguments = parse_arguments()
    cells = select(arguments.recipes, arguments.launch, arguments.command, arguments.bed,
                   arguments.pinned or THIS_RELEASE)
    if arguments.list or arguments.pinned:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `| head` ends it without a traceback
    if arguments.list:
        print(plain([[cell.recipe.name, cell.launch, cell.command, cell.recipe.title] for cell in cells]))
        return 0

    scores = pins.scores(arguments.pinned, cells) if arguments.pinned else score_cells(cells, arguments)
    if not scores:
        sys.exit("gallery: no cell was scored; --list shows the recipes and launches")
    if arguments.pin:
        pins.pin(arguments.pin, [score.cell for score in scores if score.verdict], arguments.captures)
        write_page()

    if arguments.causes:
        table = [["CAUSE", "NAMED RIGHTLY IN"], *([cause, names or "none"] for cause, _, names in causes(scores))]
    else:
        table = table_of([score for score in scores if score.misses or not arguments.misses])
    print(plain(table), end="\n\n")
    print(plain(totals(scores)))
    if len(scores) < len(cells):
        print(f"{len(cells) - len(scores)} of {len(cells)} cells were not run")
    new_misses = [score for score in scores if score.is_new_miss]
    if arguments.second_try:
        new_misses = after_second_try(new_misses, arguments.captures / "second-try")
    return int(bool(new_misses))


sys.exit(main())
