"""Captures that earlier releases saved, the manual's recipes, and redaction of every kept log."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from lab.schema import validated
from lab.support import ROOT, require

SAVED = Path(__file__).parent / "saved"
LOGS = sorted((ROOT / "tests" / "importers" / "cases").glob("*/input.txt"))


def analyze(product, *arguments):
    done = subprocess.run([product, "analyze", "--format", "json", *arguments], capture_output=True, timeout=120)
    assert done.stdout, done.stderr
    return validated(json.loads(done.stdout))


def is_within(old, new):
    if isinstance(old, dict):
        return all(name in new and is_within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def test_a_version_1_capture_still_opens_and_loses_nothing(product):
    old = validated(json.loads((SAVED / "version-1.json").read_text()))
    new = analyze(product, SAVED / "version-1.json")
    assert [new["verdict"][field] for field in ("state", "cause", "ranks")] == ["stalled", "rank-not-in-init", [3]]
    for process in old["processes"]:
        del process["phase"]  # Conclusions are drawn anew.
    for part in old.keys() - {"verdict", "written_by"}:
        assert is_within(old[part], new[part]), part


def test_the_schema_refuses_a_damaged_capture():
    capture = json.loads((SAVED / "version-1.json").read_text())
    capture["timeline"][0]["operation"] = "no-such"
    with pytest.raises(AssertionError, match=r"timeline\[0\].operation"):
        validated(capture)


def test_the_manual_s_recipes_print_what_it_shows(tmp_path):
    require("jq", "zstd")
    (tmp_path / "hang.json").symlink_to(SAVED / "version-1.json")
    (tmp_path / "hang.wireup").write_bytes((SAVED / "version-1.wireup").read_bytes())  # zstd skips links.
    recipes = re.findall(r"(?s)```console\n\$ (.*?)\n(.*?)```", (ROOT / "docs" / "json.md").read_text())
    assert recipes
    for command, shown in recipes:
        assert subprocess.check_output(command, shell=True, cwd=tmp_path, text=True) == shown


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.parent.name)
def test_a_redacted_log_has_the_same_verdict_and_none_of_its_hosts(product, log, tmp_path):
    plain = analyze(product, log)
    redacted = analyze(product, log, "--redact", "-o", tmp_path / "out.json")
    way_back = dict(line.split("\t") for line in (tmp_path / "out.json.map").read_text().splitlines())
    for field in ("state", "phase", "cause", "confidence", "ranks"):
        assert redacted["verdict"][field] == plain["verdict"][field]
    blamed = [".".join(way_back.get(part, part) for part in way_back.get(host, host).split("."))
              for host in redacted["verdict"]["hosts"]]
    assert sorted(blamed) == sorted(plain["verdict"]["hosts"])
    for host in {host["name"] for host in plain["hosts"]} - {None, "localhost"}:
        assert not re.search(rf"\b{re.escape(host)}\b", json.dumps(redacted))
