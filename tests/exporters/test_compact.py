"""The compact form, .wireup: it holds all that the JSON does."""

import json
import os
import pty
import subprocess
import tarfile
from pathlib import Path

import pytest

from lab.gallery.pins import PINNED, RELEASES
from lab.support import require

SAVED = Path(__file__).parent / "saved"


def analyze(product, *arguments, stdin=b""):
    done = subprocess.run([product, "analyze", *arguments], input=stdin, capture_output=True, timeout=120)
    assert done.returncode in (0, 1, 3), done.stderr
    return done.stdout


def as_json(product, content):
    return analyze(product, "-", "--format", "json", stdin=content)


def unpacked(path):
    require("zstd")
    return subprocess.check_output(["zstd", "-dc", path], timeout=60)


def test_a_version_1_file_still_opens_and_loses_nothing(product):
    old_forms = [(SAVED / name).read_bytes() for name in ("version-1.wireup", "version-1.json")]
    assert as_json(product, old_forms[0]) == as_json(product, old_forms[1])


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("step", [25, pytest.param(1, marks=pytest.mark.long)])
def test_a_pinned_capture_is_the_same_in_both_forms(product, release, step, tmp_path):
    with tarfile.open(PINNED / f"{release}.tar.xz") as archive:
        for member in [member for member in archive if member.name.endswith(".json")][::step]:
            direct = analyze(product, "-", "--format", "json", "-o", tmp_path / "a.wireup",
                             stdin=archive.extractfile(member).read())
            assert as_json(product, (tmp_path / "a.wireup").read_bytes()) == direct, member.name


def test_the_ending_says_what_is_inside(export, make_capture):
    plain, packed, compact, *aliases = export(make_capture(4), "json", "json.zst", "wireup", "zst", "wireup.zst")
    assert unpacked(packed) == plain.read_bytes()
    assert [alias.read_bytes() for alias in aliases] == [compact.read_bytes()] * 2
    inside = json.loads(unpacked(compact))
    assert inside["kind"] == "compact-capture"
    assert inside["verdict"] == json.loads(plain.read_text())["verdict"]


def test_like_events_stay_one_entry(export, make_capture):
    capture = make_capture(200)
    capture["timeline"] = [{"world": 0, "rank": rank, "command": "barrier_in"} for rank in range(200) if rank != 2]
    entry, = json.loads(unpacked(export(capture, "wireup")))["timeline"]
    assert entry["ranks"] == [[0, 1], [3, 199]]


def test_it_is_redacted_as_the_json_is(product, make_capture, tmp_path):
    capture = make_capture(4)
    redacted = analyze(product, "-", "--redact", "--format", "json", "-o", tmp_path / "a.wireup",
                       stdin=json.dumps(capture).encode())
    assert b"n1plain" not in unpacked(tmp_path / "a.wireup")
    assert "n1plain" in (tmp_path / "a.wireup.map").read_text()
    assert as_json(product, (tmp_path / "a.wireup").read_bytes()) == redacted


def test_it_goes_through_a_pipe_and_never_to_a_terminal(product):
    piped = analyze(product, SAVED / "version-1.json", "--format", "wireup")
    assert b"stalled[rank-not-in-init]" in analyze(product, "-", stdin=piped)
    master, terminal = pty.openpty()
    done = subprocess.run([product, "analyze", SAVED / "version-1.json", "--format", "wireup"], stdout=terminal,
                          stderr=subprocess.PIPE, timeout=60)
    os.close(master)
    os.close(terminal)
    assert done.returncode == 2 and b"use -o FILE.wireup" in done.stderr
