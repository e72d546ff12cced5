"""The gallery's results as tables, and as the page docs/gallery.md."""

import re
from collections.abc import Sequence

from .. import ROOT
from ..support import Release
from . import pins
from .scoring import Score, totals

PAGE = ROOT / "docs/gallery.md"
MARKER = "<!-- scripts/gallery --pin writes all that follows. -->\n"

Rows = list[list[str]]


def plain(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def markdown(header: list[str], rows: Rows) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def _folded(scores: Sequence[Score]) -> Rows:
    """One row for all the launches of a recipe that were reported alike."""
    launches: dict[tuple[str, ...], list[str]] = {}
    for score in scores:
        recipe = score.cell.recipe
        key = (f"{recipe.name}: {recipe.title}", score.cell.command, score.expected, score.reported, score.result)
        launches.setdefault(key, []).append(score.cell.launch)
    return [[recipe, ", ".join(alike), *rest] for (recipe, *rest), alike in launches.items()]


def _causes(scores: Sequence[Score]) -> Rows:
    header = (ROOT / "src/model/verdict.h").read_text()
    declaration = re.findall(r"WIREUP_ENUM\(Cause, undetermined,(.*?)\)", header, re.S)
    hits = [score for score in scores if score.cell.recipe.is_fault and score.cause_right]
    rows = []
    for cause in sorted(word.replace("_", "-") for word in re.findall(r"\w+", declaration[0])):
        recipes = [score.cell.recipe for score in hits if score.verdict["cause"] == cause]
        tried = "on logs only" if not recipes else "on a fixture" if all(r.on_fixture for r in recipes) else "for real"
        rows.append([f"`{cause}`", tried, ", ".join(dict.fromkeys(recipe.name for recipe in recipes))])
    return rows


def _totals(by_release: dict[Release, list[Score]]) -> str:
    columns = [{title: count for title, count in totals(scores)} for scores in by_release.values()]
    return markdown(["Measure", *by_release],
                    [[title, *(column.get(title, "") for column in columns)] for title in columns[0]])


def write_page() -> None:
    by_release = {release: pins.scores(release) for release in pins.RELEASES}
    scores = by_release[pins.RELEASES[0]]
    header = ["Recipe", "Launches", "Command", "Expected", "Reported", "Result"]
    sections = {
        "Totals": _totals(by_release),
        "How each cause was tried": markdown(["Cause", "Tried", "Named rightly in"], _causes(scores)),
        "Faults": markdown(header, _folded([score for score in scores if score.cell.recipe.is_fault])),
        "Healthy jobs": markdown(header, _folded([score for score in scores if not score.cell.recipe.is_fault])),
    }
    introduction = PAGE.read_text().partition(MARKER)[0]
    PAGE.write_text(introduction + MARKER + "".join(f"\n## {title}\n\n{table}" for title, table in sections.items()))
