"""The portable tarball, away from the checkout, under glibc 2.28, with the libraries that it was built from hidden."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from lab import ROOT, eventually
from lab.support import require

pytestmark = pytest.mark.long

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
OLD_GLIBC = CACHE / "wireup-trace/toolchain-x86_64/x86_64-conda-linux-gnu/sysroot/lib64"
HIDE = """for name in hwloc unwind unwind-x86_64 dw elf fmt ncursesw; do
    for file in /usr/lib/x86_64-linux-gnu/lib$name.so.*; do mount --bind /dev/null $file; done
done"""


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    """The one that WIREUP_TARBALL names, or else one built from a fresh clone."""
    if named := os.environ.get("WIREUP_TARBALL"):
        return Path(named)
    require("micromamba", "git")
    clone = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "-c", "safe.directory=*", "clone", "--quiet", ROOT, clone], check=True)
    subprocess.run([clone / "scripts/package", "x86_64"], check=True)
    return next(clone.glob("dist/*.tar.gz"))


def unpack(tarball, folder):
    subprocess.run(["tar", "-xf", tarball, "-C", folder, "--one-top-level=tool", "--strip-components=1"], check=True)
    return folder / "tool/bin/wireup-trace", folder / "tool/lib/libwireup-trace-recorder.so"


def test_needs_nothing_but_glibc_2_28(tarball, tmp_path):
    program, recorder = unpack(tarball, tmp_path)
    for file in (program, recorder):
        headers = subprocess.run(["objdump", "-p", file], capture_output=True, text=True, check=True).stdout
        assert set(re.findall(r"NEEDED +(\w+)", headers)) <= {"libc", "libm", "libdl", "libpthread", "librt", "ld"}
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 28
        assert "RPATH" not in headers and "RUNPATH" not in headers
    old = [OLD_GLIBC / "ld-linux-x86-64.so.2", "--library-path", OLD_GLIBC]
    done = subprocess.run([*old, program, "list"], env={"LD_PRELOAD": str(recorder)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_attaches_records_and_ships_itself_without_the_libraries(tarball, lab):
    program, _ = unpack(tarball, lab.home)
    for file in lab.home.glob("*wireup-trace*"):
        file.unlink()
    for host in lab.hosts:
        lab.root(host, HIDE)
    # This MPI brings its own libraries.
    saved = lab.home / "run.json"
    job = lab.launch("mpich5", "allreduce", "sleep", 3,
                     prefix=[program, "run", "--stall-timeout", "3", "-o", saved, "--"])
    job.wait_for_output("stalled[rank-not-in-init]: rank 3")
    eventually(lambda: saved.exists() and '"captured"' in saved.read_text(), "traffic from the recorder")

    lab.run(["install", "-D", program, "/tmp/bin/wireup-trace"], check=True)
    capture = lab.run(["/tmp/bin/wireup-trace", "attach", "--format", "json"]).json
    assert capture["verdict"]["ranks"] == [3]
    assert any(frame["function"] == "misbehave" and frame["line"] for stack in capture["stacks"] for frame in stack)
