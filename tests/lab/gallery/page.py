"""The gallery's results as tables, and the totals in docs/gallery.md."""

import re
from collections.abc import Sequence

from .. import ROOT
from ..support import Release
from . import pins
from .scoring import Score, totals

PAGE = ROOT / "docs/gallery.md"
MARKER = "<!-- scripts/gallery --pin writes the lines from here to the next heading. -->\n"

Rows = list[list[str]]


def plain(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def markdown(header: list[str], rows: Rows) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def causes(scores: Sequence[Score]) -> Rows:
    """For each cause: how it was tried, and the recipes in which it was rightly named."""
    header = (ROOT / "src/model/verdict.h").read_text()
    declaration = re.findall(r"WIREUP_ENUM\(Cause, undetermined,(.*?)\)", header, re.S)
    hits = [score for score in scores if score.cell.recipe.is_fault and score.cause_right]
    rows = []
    for cause in sorted(word.replace("_", "-") for word in re.findall(r"\w+", declaration[0])):
        recipes = [score.cell.recipe for score in hits if score.verdict["cause"] == cause]
        tried = "on logs only" if not recipes else "on a fixture" if all(r.on_fixture for r in recipes) else "for real"
        rows.append([cause, tried, ", ".join(dict.fromkeys(recipe.name for recipe in recipes))])
    return rows


def _totals(by_release: dict[Release, list[Score]]) -> str:
    columns = [{title: count for title, count in totals(scores)} for scores in by_release.values()]
    return markdown(["Measure", *by_release],
                    [[title, *(column.get(title, "") for column in columns)] for title in columns[0]])


def _how_causes_were_tried(scores: Sequence[Score]) -> str:
    rows = causes(scores)
    named = {way: [f"`{cause}`" for cause, tried, _ in rows if tried == way]
             for way in ("for real", "on a fixture", "on logs only")}
    return markdown(["Tried", "Causes"], [["for real", f"{len(named.pop('for real'))} of {len(rows)}"],
                                          *([way, ", ".join(names) or "none"] for way, names in named.items())])


def write_page() -> None:
    by_release = {release: pins.scores(release) for release in pins.RELEASES}
    tables = f"\n{_totals(by_release)}\n{_how_causes_were_tried(by_release[pins.RELEASES[0]])}"
    before, rest = PAGE.read_text().split(MARKER)
    PAGE.write_text(before + MARKER + tables + rest[rest.index("\n## "):])
