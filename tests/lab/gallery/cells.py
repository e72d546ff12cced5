"""All of the gallery's cells, and how to pick some."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from string import digits

from ..support import THIS_RELEASE, Release
from .adapters import ADAPTERS
from .after_start import AFTER_START
from .faults import FAULTS
from .field_reports import FIELD_REPORTS
from .group_cluster import GROUP_CLUSTER
from .guest import GUEST
from .healthy import HEALTHY
from .help_line import HELP_LINE
from .mailing_list import MAILING_LIST
from .national_centre import NATIONAL_CENTRE
from .pytorch import PYTORCH
from .recipe import Cell
from .site_tickets import SITE_TICKETS
from .support_desk import SUPPORT_DESK
from .traffic import TRAFFIC
from .user_jobs import USER_JOBS
from .waits import WAITS

RECIPES = [*FAULTS, *TRAFFIC, *ADAPTERS, *HEALTHY, *WAITS, *SUPPORT_DESK, *USER_JOBS, *FIELD_REPORTS, *HELP_LINE,
           *MAILING_LIST, *SITE_TICKETS, *GROUP_CLUSTER, *NATIONAL_CENTRE, *AFTER_START, *PYTORCH, *GUEST]


def cells_of(release: Release) -> list[Cell]:
    return [cell for recipe in RECIPES for cell in recipe.cells(release)]


def select(recipes: Sequence[str], launches: Sequence[str], command: str | None = None,
           bed: str = "any", release: Release = THIS_RELEASE) -> list[Cell]:
    """An empty list picks all. "B" is every recipe with that prefix; a launch may hold wildcards."""
    def is_picked(cell: Cell) -> bool:
        by_recipe = not recipes or cell.recipe.name in recipes or cell.recipe.name.rstrip(digits) in recipes
        by_launch = not launches or any(fnmatchcase(cell.launch, pattern) for pattern in launches)
        by_bed = bed in ("any", "guest" if cell.recipe.in_guest else "lab")
        return by_recipe and by_launch and by_bed and command in (None, cell.command)

    return list(filter(is_picked, cells_of(release)))
