"""Holds the verdicts on saved captures against the right answers."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import BUILD
from .recipe import Cell


def _is_one_of(value: str | None, words: str | None) -> bool:
    return words is None or value in words.split()


@dataclass(frozen=True)
class Score:
    cell: Cell
    verdict: Any  # the JSON object, or an empty one if no report came
    report: str = ""  # the text, on one line, where the answer says what it must hold

    @staticmethod
    def of(cell: Cell, folder: Path) -> "Score":
        def analyzed(form: str) -> str:
            return subprocess.run([BUILD / "wireup-trace", "analyze", "--format", form, folder / f"{cell.name}.json"],
                                  capture_output=True, text=True).stdout

        verdict = json.loads(analyzed("json") or "{}").get("verdict", {})
        if cell.command == "probe" and verdict and any(finding["cause"] for finding in verdict["findings"]):
            verdict = {**verdict["findings"][0], "state": "failed"}
        answer = cell.recipe.answer
        return Score(cell, verdict, " ".join(analyzed("text").split()) if answer.says or answer.never_says else "")

    @property
    def wording_right(self) -> bool:
        answer = self.cell.recipe.answer
        return (all(phrase in self.report for phrase in answer.says)
                and not any(phrase in self.report for phrase in answer.never_says))

    @property
    def state_right(self) -> bool:
        return _is_one_of(self.verdict.get("state"), self.cell.recipe.answer.state)

    @property
    def place_right(self) -> bool:
        """Whether the phase and the culprit are."""
        answer = self.cell.recipe.answer
        ranks = {str(rank) for rank in self.verdict.get("ranks", [])}
        hosts = set(self.verdict.get("hosts", []))
        if answer.among_others:
            hosts &= set((answer.hosts or "").split())
        return (self.state_right and _is_one_of(self.verdict.get("phase"), answer.phase)
                and (answer.ranks is None or ranks == set(answer.ranks.split()))
                and (answer.hosts is None or hosts == set(answer.hosts.split())))

    @property
    def cause_right(self) -> bool:
        return self.state_right and _is_one_of(self.verdict.get("cause"), self.cell.recipe.answer.cause)

    @property
    def confidently_wrong(self) -> bool:
        names_a_cause = self.verdict.get("cause") not in (None, "undetermined")
        return names_a_cause and not self.cause_right and self.verdict["confidence"] == "high"

    @property
    def accuses(self) -> bool:
        return self.verdict.get("state") in ("stalled", "failed") or self.verdict.get("cause") is not None

    @property
    def misses(self) -> list[str]:
        if not self.verdict:
            return ["no report"]
        if not self.cell.recipe.is_fault:
            return ["accused"] if self.accuses else ["state"] if not self.state_right else (
                [] if self.wording_right else ["wording"])
        checks = {"phase or culprit": self.place_right, "cause": self.cause_right,
                  "high confidence": not self.confidently_wrong, "wording": self.wording_right}
        return [name for name, holds in checks.items() if not holds]

    @property
    def expected(self) -> str:
        answer = self.cell.recipe.answer
        if not self.cell.recipe.is_fault:
            return _either(answer.state)
        culprit = _culprit((answer.ranks or "").split(), (answer.hosts or "").split())
        culprit = "any" if answer.ranks is None and answer.hosts is None else culprit
        return f"{_either(answer.phase)}; {_either(answer.cause)}; {culprit}{' or more' * answer.among_others}"

    @property
    def reported(self) -> str:
        verdict = self.verdict
        if not self.accuses:
            return str(verdict.get("state", "nothing"))
        culprit = _culprit([str(rank) for rank in verdict["ranks"]], verdict["hosts"])
        return f"{verdict['phase']}; {verdict['cause']} ({verdict['confidence']}); {culprit}"


def _either(words: str | None) -> str:
    return " or ".join(words.split()) if words else "any"


def _culprit(ranks: list[str], hosts: list[str]) -> str:
    return " on ".join(filter(None, [f"rank {','.join(ranks)}" if ranks else "", ",".join(hosts)])) or "none"


@dataclass(frozen=True)
class Total:
    title: str
    count: int
    out_of: int
    least_percent: int | None  # None: the count must be zero

    @property
    def met(self) -> bool:
        return 100 * self.count >= self.least_percent * self.out_of if self.least_percent else self.count == 0

    def row(self) -> list[str]:
        share = f" ({100 * self.count / self.out_of:.1f} %)" if self.least_percent else ""
        target = f"{self.least_percent} %" if self.least_percent else "none"
        return [self.title, f"{self.count} of {self.out_of}{share}", target, "met" if self.met else "MISSED"]


def totals(scores: Sequence[Score]) -> list[Total]:
    faults = [score for score in scores if score.cell.recipe.is_fault]
    healthy = [score for score in scores if not score.cell.recipe.is_fault]
    guests = [score for score in scores if score.cell.recipe.in_guest]
    every = [
        Total("faults with the right phase and culprit", sum(s.place_right for s in faults), len(faults), 95),
        Total("faults with the right cause", sum(s.cause_right for s in faults), len(faults), 90),
        Total("wrong causes with high confidence", sum(s.confidently_wrong for s in faults), len(faults), None),
        Total("healthy jobs accused", sum(s.accuses for s in healthy), len(healthy), None),
        Total("healthy jobs with no report", sum(not s.verdict for s in healthy), len(healthy), None),
        Total("misses in the guest that are not known", sum(bool(s.misses) and not s.cell.is_known_miss for s in guests),
              len(guests), None),
    ]
    return [total for total in every if total.out_of]
