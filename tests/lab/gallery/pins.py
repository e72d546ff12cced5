"""Redacted captures of the gallery's cells that are kept with the tests, and the verdicts that they get.

RELEASE.tar.xz holds CELL.json, and CELL.hosts with the lab's name for each stand-in. RELEASE.txt has the verdicts.
"""

import io
import json
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .. import ROOT
from ..support import Release
from .cells import cells_of
from .recipe import Cell
from .scoring import Score, analyzed, verdict_on

PINNED = ROOT / "tests/diagnosis/pinned"
RELEASES: tuple[Release, ...] = ("debian12", "debian13")


def files_of(release: Release) -> dict[str, bytes]:
    if not (PINNED / f"{release}.tar.xz").exists():
        return {}
    with tarfile.open(PINNED / f"{release}.tar.xz") as archive:
        return {member.name: file.read() for member in archive if (file := archive.extractfile(member))}


def _redacted(capture: Path) -> tuple[bytes, bytes]:
    """Without the verdict, which is drawn anew, and the stand-ins of its hosts."""
    with tempfile.TemporaryDirectory() as folder:
        analyzed(capture.read_bytes(), "--redact", "-o", f"{folder}/pin.json")
        redacted = json.loads(Path(folder, "pin.json").read_text())
        originals = dict(line.split("\t", 1) for line in Path(folder, "pin.json.map").read_text().splitlines())
    hosts = {*(host["name"] for host in redacted["hosts"]), *redacted.pop("verdict")["hosts"]}
    return (json.dumps(redacted, separators=(",", ":")).encode(),
            json.dumps({name: originals.get(name, name) for name in sorted(hosts)}).encode())


def scores(release: Release, cells: Sequence[Cell] | None = None) -> list[Score]:
    members = files_of(release)

    def score(cell: Cell) -> Score:
        verdict = verdict_on(cell, members[f"{cell.name}.json"])
        names = json.loads(members[f"{cell.name}.hosts"])
        return Score(cell, {**verdict, "hosts": [names.get(host, host) for host in verdict["hosts"]]})

    return [score(cell) for cell in (cells_of(release) if cells is None else cells) if f"{cell.name}.json" in members]


def listing(pinned: Sequence[Score]) -> str:
    return "".join(f"{score.cell.name:26} {score.reported}: {score.result}\n" for score in pinned)


def pin(release: Release, cells: Sequence[Cell], folder: Path) -> None:
    """Replaces these cells' captures, and keeps the others."""
    members = files_of(release)
    for cell in cells:
        members[f"{cell.name}.json"], members[f"{cell.name}.hosts"] = _redacted(folder / f"{cell.name}.json")
    names = {cell.name for cell in cells_of(release)}
    with tarfile.open(PINNED / f"{release}.tar.xz", "w:xz") as archive:
        for name, content in sorted(members.items()):
            if Path(name).stem in names:
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    (PINNED / f"{release}.txt").write_text(listing(scores(release)))
