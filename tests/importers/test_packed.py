"""Logs and captures in gzip and zstd, and files that are made to cost too much."""

import gzip
import json
import resource
import subprocess

import pytest

from lab import BUILD
from lab.support import ROOT, require

from .reading import analyze, case_text, trace

LOG = case_text("hydra-same-host-id").encode()
CAPTURE = (ROOT / "tests/exporters/saved/version-1.json").read_bytes()
HEADER = b'{"format":"wireup-trace","version":1,"kind":"compact-capture",'


def zstd(content):
    require("zstd")
    return subprocess.run(["zstd"], input=content, capture_output=True, check=True, timeout=60).stdout


def in_two_members(pack):
    return lambda content: pack(content[:len(content) // 2]) + pack(b"") + pack(content[len(content) // 2:])


PACKINGS = {
    "gzip": gzip.compress,
    "zstd": zstd,
    "gzip members": in_two_members(gzip.compress),
    "zstd frames": in_two_members(zstd),
    "padded gzip": lambda content: gzip.compress(content) + bytes(512),
    "pzstd": lambda content: b"\x50\x2a\x4d\x18\x04\0\0\0size" + zstd(content),
    "zstd in gzip": lambda content: gzip.compress(zstd(content)),
    "UTF-16 in zstd": lambda content: zstd(content.decode().encode("utf-16")),
}


def refusal(content):
    done = trace("analyze", "-", stdin=content)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1), done.stderr
    return done.stderr.decode()


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("content", [LOG, CAPTURE], ids=["log", "capture"])
def test_a_packed_file_reads_as_the_plain_one(packing, content):
    assert trace("analyze", "--format", "json", "-", stdin=PACKINGS[packing](content)).stdout == \
        trace("analyze", "--format", "json", "-", stdin=content).stdout != b""


def test_diff_takes_packed_files_by_any_name(tmp_path):
    (tmp_path / "a.txt").write_bytes(gzip.compress(CAPTURE))
    (tmp_path / "b.gz").write_bytes(zstd(CAPTURE))
    assert trace("diff", tmp_path / "a.txt", tmp_path / "b.gz").returncode == 0


@pytest.mark.parametrize("packing", ["gzip", "zstd"])
@pytest.mark.parametrize("content", [LOG, CAPTURE], ids=["log", "capture"])
def test_a_cut_or_corrupt_file_is_refused(packing, content):
    packed = PACKINGS[packing](content)
    middle = len(packed) // 2
    for size in (5, middle, len(packed) - 1):
        assert f"standard input is cut short: its {packing} data" in refusal(packed[:size])
    for damaged in (packed[:middle] + b"????" + packed[middle + 4:], packed[:-2] + b"??", packed + b"more text"):
        assert f"standard input is damaged: {packing} says" in refusal(damaged)


@pytest.mark.parametrize("rewrite", [
    lambda capture: json.dumps(capture, sort_keys=True).encode(),
    lambda capture: json.dumps(dict(reversed(capture.items()))).encode(),
    lambda capture: json.dumps(capture, indent=4).replace("\n", "\r\n").encode("utf-8-sig"),
    lambda capture: json.dumps(capture, indent=16).encode("utf-16"),
    lambda capture: b"\xfe\xff" + json.dumps(capture).encode("utf-16-be"),
    lambda capture: json.dumps(capture).encode() + b"\nDoes this help?\n",
], ids=["sorted", "reversed", "Notepad", "PowerShell", "big-endian", "in a mail"])
def test_a_rewritten_capture_reads_the_same(rewrite):
    assert analyze(rewrite(json.loads(CAPTURE))) == analyze(CAPTURE)


def test_a_log_may_start_with_lines_of_json():
    assert analyze(gzip.compress(b'{"level": "info"}\n' + LOG))["verdict"]["cause"] == "duplicate-host-id"


def bomb(start, unit):
    """64 GiB of `unit` in a file of a few megabytes."""
    return zstd(start) + zstd(unit * ((16 << 20) // len(unit))) * 4096


def worlds(count, ranks):
    events = [{"world": world, "ranks": ranks, "protocol": "pmi1"} for world in range(count)]
    return HEADER + json.dumps({"worlds": [{}] * count, "timeline": events})[1:].encode()


HOSTILE = {
    "blanks": (lambda: bomb(HEADER, b" "), "longer than the limit of 16 MiB"),
    "one text": (lambda: bomb(HEADER + b'"labels":["', b"a"), "longer than the limit of 16 MiB"),
    "empty hosts": (lambda: bomb(HEADER + b'"hosts":[', b"{},"), "more memory than the limit"),
    "empty processes": (lambda: bomb(HEADER + b'"processes":[', b"{},"), "more memory than the limit"),
    "nesting": (lambda: bomb(HEADER + b'"x":', b"["), "nested deeper than the limit"),
    "wide ranges": (lambda: worlds(1, [[0, 16777215]]), "more memory than the limit"),
    "high ranks": (lambda: worlds(1000, [16777215]), "limit of 16777216 ranks"),
    "bad index": (lambda: HEADER + b'"timeline":[{"world":4294967295,"ranks":[0]}]}', "a world that is not in it"),
    "bad JSON": (lambda: bomb(HEADER + b"!", b"more"), "not valid JSON at byte 63"),
    "log": (lambda: bomb(b"", b"a line of text\n"), "past the limit of 1 GiB"),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_file_is_refused_in_bounded_memory(name):
    make, reason = HOSTILE[name]
    done = subprocess.run([BUILD / "wireup-trace", "analyze", "-"], input=make(), capture_output=True, timeout=120,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)))
    assert done.returncode == 2 and reason in done.stderr.decode(), done.stderr


@pytest.mark.long
def test_endless_skipped_text_is_refused():
    assert "4000 times its size" in refusal(bomb(HEADER + b'"x":[', b'"' + b"a" * 61 + b'",'))


@pytest.mark.long
def test_json_past_the_limit_for_logs_opens():
    padding = gzip.compress(b'"x":"' + b"a" * (8 << 20) + b'",')
    assert analyze(gzip.compress(b"{") + padding * 160 + gzip.compress(CAPTURE[1:])) == analyze(CAPTURE)
