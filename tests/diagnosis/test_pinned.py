"""Every pinned capture of the gallery still gets its verdict. WIREUP_RENEW=1 accepts a change that is no new miss."""

import os

import pytest

from lab.gallery import pins
from lab.gallery.cells import CELLS


@pytest.mark.parametrize("release", pins.RELEASES)
def test_no_pinned_verdict_has_changed(release):
    scores = pins.scores(release)
    assert [f"{score.cell.name}: {score.reported}" for score in scores if score.is_new_miss] == []
    listed = pins.PINNED / f"{release}.txt"
    if os.environ.get("WIREUP_RENEW"):
        listed.write_text(pins.listing(scores))
    assert pins.listing(scores).splitlines() == listed.read_text().splitlines()


def test_every_cell_is_pinned():
    pinned = {line.split()[0] for line in (pins.PINNED / "debian12.txt").read_text().splitlines()}
    assert [cell.name for cell in CELLS if cell.name not in pinned and not cell.is_known_miss] == []
