"""The aarch64 tarball on an emulated Arm host, under both MPIs of two Debian releases."""

import json
import lzma
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import BUILD, ROOT, eventually
from lab.arm import AS_GUEST_USER, KERNELS, MPI_LIBRARIES, arm_guest
from lab.support import require

SAVED = Path(__file__).with_name("arm-capture.json.xz")
TOOL = "/share/linux-aarch64/bin/wireup-trace"
PATIENT = "--timeout 120 --stall-timeout 2"
LAUNCHERS = {"mpich": "mpiexec.mpich", "openmpi": "mpirun.openmpi --oversubscribe"}

# The program's own frames in each manner of waiting, innermost first. "" is one that cannot be known without a stop.
OWN_FRAMES = {"epoll": ["in_epoll"], "semaphore": ["in_semaphore"], "pointer": ["", "in_pointer"],
              "sleep": ["in_sleep"], "handler": ["on_signal", "in_handler"], "clock": ["in_clock"]}

in_guest = [pytest.mark.long, pytest.mark.unsanitized]


@pytest.fixture(scope="module")
def tarball():
    """The one that WIREUP_ARM_TARBALL names, or else one built from the checkout."""
    if named := os.environ.get("WIREUP_ARM_TARBALL"):
        return Path(named)
    require("micromamba")
    subprocess.run(["flock", BUILD / "package.lock", ROOT / "scripts/package", "aarch64"], check=True)
    return max(ROOT.glob("dist/*-aarch64.tar.gz"), key=os.path.getmtime)


@pytest.fixture(scope="module", params=[pytest.param(release, marks=in_guest) for release in KERNELS])
def guest(request, tarball, tmp_path_factory):
    share = tmp_path_factory.mktemp("arm")
    subprocess.run(["tar", "-xf", tarball, "-C", share, "--one-top-level=linux-aarch64", "--strip-components=1"],
                   check=True)
    with arm_guest(request.param, share) as booted:
        yield booted


def launch_line(guest, mpi, *manners):
    return f"{LAUNCHERS[mpi]} -n {len(manners)} {guest.program('awkward_waits', mpi)} {' '.join(manners)}"


def await_waiting(guest, count):
    eventually(lambda: guest.run("cat job.out").stdout.count("waiting") >= count, "the ranks to wait", timeout=300)


def attach(guest, pid, options=""):
    done = guest.run(f"{TOOL} attach --pid {pid} --format json {PATIENT} {options}")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def rank_of(capture, number):
    return next(each for each in capture["processes"] if each["role"] == "rank" and each["rank"] == number)


def stacks_of(capture, number):
    """Of its main thread, in each sample."""
    indices = rank_of(capture, number)["threads"][0]["stacks"]
    return [capture["stacks"][index] for index in indices if index is not None]


def own_frames(stack):
    """Of a stack that reaches the program's start."""
    names = [frame["function"] for frame in stack]
    assert names[-2:-1] == ["__libc_start_main"], names
    own = [frame for frame in stack[:-1] if not frame["module"] or "awkward_waits" in frame["module"]]
    return [frame["function"] or "" for frame in own]


def check_late_rank(capture):
    verdict = capture["verdict"]
    assert (verdict["state"], verdict["cause"], verdict["ranks"]) == ("stalled", "rank-not-in-init", [1])
    assert verdict["confidence"] == "high"
    assert own_frames(stacks_of(capture, 1)[-1]) == ["in_sleep", "misbehave", "main"]
    waiting = stacks_of(capture, 0)[-1]
    assert own_frames(waiting) == ["main"]
    assert any("MPI_Init" in (frame["function"] or "") for frame in waiting)
    assert [event for event in capture["timeline"] if event["rank"] == 0 and event["answered"] is False]


def attach_once_stalled(look):
    """Emulated ranks take long to get as far as they can."""
    def stalled():
        capture = look()
        is_asking = any(event["answered"] is False for event in capture["timeline"])
        return capture if is_asking and capture["verdict"]["state"] == "stalled" else None

    return eventually(stalled, "a stall", timeout=300)


def test_a_capture_from_arm_gets_its_verdict_here(product):
    done = subprocess.run([product, "analyze", "-", "--format", "json"], input=lzma.decompress(SAVED.read_bytes()),
                          capture_output=True)
    capture = json.loads(done.stdout)
    check_late_rank(capture)
    assert capture["hosts"][0]["cpu"]["model"].startswith("aarch64 ")


@pytest.mark.parametrize("mpi", MPI_LIBRARIES)
def test_names_the_late_rank(guest, mpi):
    with guest.job(launch_line(guest, mpi, "none", "sleep")) as pid:
        await_waiting(guest, 1)
        capture = attach_once_stalled(lambda: attach(guest, pid))
    check_late_rank(capture)
    assert capture["gaps"] == []
    assert rank_of(capture, 1)["states"][-1]["init"] in ("not-called", "not-finished")
    if os.environ.get("WIREUP_RENEW") and mpi == "openmpi":
        SAVED.write_bytes(lzma.compress(json.dumps(capture).encode()))


def test_unwinds_every_manner_of_waiting_and_disturbs_none(guest):
    with guest.job(launch_line(guest, "mpich", *OWN_FRAMES)) as pid:
        await_waiting(guest, len(OWN_FRAMES))
        paused = attach(guest, pid, "--samples 8 --interval 0.1")
        unpaused = attach(guest, pid, "--no-stop")
        followed = attach(guest, pid, "--follow 2")  # It stops the first four, whose calls must be restarted.
        assert "disturbed" not in guest.run("cat job.out").stdout
    assert [gap["message"] for gap in followed["gaps"]] == ["the system calls of only 4 late ranks are counted"]
    for rank, (manner, frames) in enumerate(OWN_FRAMES.items()):
        stacks = stacks_of(paused, rank) + (stacks_of(unpaused, rank) if manner != "clock" else [])
        # The loop may be caught in the program's linkage table, which has no names.
        found = {tuple(name for name in own_frames(stack) if name or manner != "clock") for stack in stacks}
        assert found == {(*frames, "misbehave", "main")}, manner


@pytest.mark.parametrize("mpi", MPI_LIBRARIES)
def test_run_records_the_traffic(guest, mpi):
    done = guest.run(f"{TOOL} run --stall-timeout 20 --on-stall kill -o run.json -- "
                     + launch_line(guest, mpi, "none", "sleep"))
    assert done.returncode == 124, done.stderr
    capture = json.loads(guest.run("cat run.json").stdout)
    check_late_rank(capture)
    assert {"init", "barrier"} <= {event["operation"] for event in capture["timeline"] if event["origin"] == "captured"}


def test_reads_pythons_frames(guest):
    script = "import time\ndef load_mesh():\n    print('waiting', flush=True); time.sleep(1000)\nload_mesh()"
    with guest.job(f"mpiexec.mpich -n 1 python3 -c {shlex.quote(script)}") as pid:
        await_waiting(guest, 1)
        capture = attach(guest, pid, "--samples 1")
    assert [(frame["function"], frame["line"]) for frame in capture["python_stacks"][0]] == [
        ("load_mesh", 3), ("<module>", 4)]


def test_an_x86_host_uses_the_arm_build_or_says_that_there_is_none(guest, product, tmp_path):
    beside = guest.share / "linux-x86_64/bin/wireup-trace"
    alone = tmp_path / "wireup-trace"
    for copy in (beside, alone):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(product, copy)
    # As on a shared file system, the guest has the x86 program at the same path.
    guest.run(f"mkdir -p {tmp_path} && ln -s /share/linux-x86_64/bin/wireup-trace {alone}")

    def attach_from_here(program, pid, prefix=""):
        rsh = f": {{host}}; {shlex.join(guest.ssh)} {prefix}"
        command = [program, "attach", "--pid", f"arm1:{pid}", "--rsh", rsh, "--format", "json", *PATIENT.split()]
        return json.loads(subprocess.run(AS_GUEST_USER + command, stdout=subprocess.PIPE, timeout=600).stdout)

    with guest.job(launch_line(guest, "mpich", "none", "sleep")) as pid:
        await_waiting(guest, 1)
        sent = attach_once_stalled(lambda: attach_from_here(beside, pid))
        installed = attach_from_here(alone, pid, f"env PATH={Path(TOOL).parent}:/usr/bin:/bin")
        lacking = attach_from_here(alone, pid)
    for capture, note in ((sent, "a copy of the aarch64 build was sent"),
                          (installed, "it has the aarch64 build on its PATH")):
        check_late_rank(capture)
        assert [route["message"] for route in capture["hosts"][0]["routes"]] == [note]
    assert lacking["verdict"]["state"] == "unknown"
    gaps = [gap["message"] for gap in lacking["gaps"] if gap["host"] == "arm1"]
    assert re.search(f"its processor is aarch64, .* neither on its PATH nor here at {alone}-aarch64", gaps[0])
    assert "format error" not in json.dumps(lacking)
