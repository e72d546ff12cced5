"""Holds the verdicts on saved captures against the right answers."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import BUILD
from ..support import has_sanitizer_report
from .recipe import Cell


def _is_one_of(value: str | None, words: str | None) -> bool:
    return words is None or value in words.split()


def verdict_on(cell: Cell, capture: bytes) -> Any:
    """The JSON object, or an empty one if no report came."""
    if not capture:  # which `analyze` would take for an empty log
        return {}
    verdict = json.loads(analyzed(capture, "--format", "json") or "{}").get("verdict", {})
    if cell.command == "probe" and verdict and any(finding["cause"] for finding in verdict["findings"]):
        return {**verdict["findings"][0], "state": "failed"}
    after_start = verdict.get("after_start")
    if after_start and after_start["cause"] and not cell.recipe.answer.hangs_later:
        return after_start
    return verdict


def analyzed(capture: bytes, *options: str) -> str:
    return subprocess.run([BUILD / "wireup-trace", "analyze", *options, "-"], input=capture,
                          capture_output=True).stdout.decode()


@dataclass(frozen=True)
class Score:
    cell: Cell
    verdict: Any
    report: str | None = None  # the text, on one line, if its wording is to be judged
    sanitizer_reported: bool = False

    @staticmethod
    def of(cell: Cell, folder: Path) -> "Score":
        path, log = (folder / f"{cell.name}.{suffix}" for suffix in ("json", "log"))
        capture = path.read_bytes() if path.exists() else b""
        answer = cell.recipe.answer
        report = " ".join(analyzed(capture).split()) if answer.says or answer.never_says else None
        return Score(cell, verdict_on(cell, capture), report,
                     log.exists() and has_sanitizer_report(log.read_text(errors="replace")))

    @property
    def wording_right(self) -> bool:
        answer = self.cell.recipe.answer
        return self.report is None or (all(phrase in self.report for phrase in answer.says)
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
        if self.sanitizer_reported:
            return ["sanitizer report"]
        if not self.verdict:
            return ["no report"]
        if not self.cell.recipe.is_fault:
            return ["accused"] if self.accuses else ["state"] if not self.state_right else (
                [] if self.wording_right else ["wording"])
        checks = {"phase or culprit": self.place_right, "cause": self.cause_right,
                  "high confidence": not self.confidently_wrong, "wording": self.wording_right}
        return [name for name, holds in checks.items() if not holds]

    @property
    def result(self) -> str:
        label = "known miss" if self.cell.is_known_miss else "MISS"
        return f"{label}: {', '.join(self.misses)}" if self.misses else "ok"

    @property
    def breaks_a_promise(self) -> bool:
        """Whether the miss is one that neither a busy machine nor a job that crashes by itself excuses."""
        accuses_healthy_job = self.accuses and not self.cell.recipe.is_fault
        return self.confidently_wrong or accuses_healthy_job or self.sanitizer_reported

    @property
    def is_new_miss(self) -> bool:
        return bool(self.misses) and (self.confidently_wrong or self.sanitizer_reported or not self.cell.is_known_miss)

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
        return f"{verdict['state']}; {verdict['phase']}; {verdict['cause']} ({verdict['confidence']}); {culprit}"


def _either(words: str | None) -> str:
    return " or ".join(words.split()) if words else "any"


def _culprit(ranks: list[str], hosts: list[str]) -> str:
    return " on ".join(filter(None, [f"rank {','.join(ranks)}" if ranks else "", ",".join(hosts)])) or "none"


def totals(scores: Sequence[Score]) -> list[list[str]]:
    faults = [score for score in scores if score.cell.recipe.is_fault]
    healthy = [score for score in scores if not score.cell.recipe.is_fault]
    counts = {
        "faults with the right phase and culprit": [score.place_right for score in faults],
        "faults with the right cause": [score.cause_right for score in faults],
        "wrong causes with high confidence": [score.confidently_wrong for score in faults],
        "healthy jobs accused": [score.accuses for score in healthy],
        "cells that are right in every respect": [not score.misses for score in scores],
        "misses that are not known": [score.is_new_miss for score in scores],
    }
    return [[title, f"{sum(each)} of {len(each)}"] for title, each in counts.items() if each]
