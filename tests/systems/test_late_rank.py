"""Every way to name a job leads to its late rank. test_releases.py runs this under Debian 13 as well."""

import json
import shutil

import pytest

from lab import STACKS, eventually

LATE_RANK = ("stalled", "rank-not-in-init", [3], ["node2"])
IN_SLURM = ["mpich4+sbatch", "ompi4+salloc", "ompi4+pmix"]


def gist(capture):
    return tuple(capture["verdict"][field] for field in ("state", "cause", "ranks", "hosts"))


def start(lab, how, **details):
    job = lab.launch(how, "allreduce", "sleep", 3, **details)
    lab.settle(ranks=4)
    return job


def launcher_of(lab):
    """As HOST:PID. An srun below an mpiexec is younger."""
    launchers = [p for p in lab.processes() if p.name.startswith(("mpiexec", "mpirun", "prterun", "srun"))]
    first = min(launchers, key=lambda process: process.pid)
    return f"{first.host}:{first.pid}"


@pytest.mark.parametrize("how", IN_SLURM)
def test_by_job_id_by_step_and_by_pid(lab, how):
    job = start(lab, how)
    for target in ([job.id], [f"{job.id}.0"], [f"--pid={launcher_of(lab)}"]):
        capture = lab.attach(*target).json
        assert (gist(capture), capture["gaps"]) == (LATE_RANK, []), target
        assert [process["role"] for process in capture["processes"]].count("launcher") == 1, target


@pytest.mark.parametrize("how", IN_SLURM)
def test_under_run(lab, how):
    saved = lab.home / "run.json"
    job = start(lab, how, prefix=[lab.product, "run", "--stall-timeout", "5", "--on-stall", "kill", "-o", saved, "--"])
    eventually(lambda: not job.running, "run to end the job")
    capture = json.loads(saved.read_text())
    assert gist(capture) == LATE_RANK
    assert "node2" in [host["name"] for host in capture["hosts"] if host["answered"]]


def test_where_steps_are_listed_only_for_a_named_job(lab):
    """As with stepmgr, which the lab's Slurm cannot have without cgroups."""
    start(lab, "mpich4+pmi2")
    lab.script("scontrol", 'case "$*" in *"show step") ;; *) exec /usr/bin/scontrol "$@" ;; esac')
    capture = lab.attach(f"--pid={launcher_of(lab)}", env={"PATH": f"{lab.home}:/usr/bin"}).json
    assert gist(capture) == LATE_RANK


def test_ranks_on_hosts_that_slurm_does_not_name_have_not_ended(lab):
    job = lab.launch("mpich4+sbatch", "after_init", "sleep")
    job.wait_for_output("started")
    lab.script("scontrol", "exit 0")
    capture = lab.attach(f"--pid={launcher_of(lab)}", "--via", "local", host="node1",
                         env={"PATH": f"{lab.home}:/usr/bin"}).json
    assert capture["verdict"]["state"] == "unknown"
    assert "scheduler-silent" in [gap["kind"] for gap in capture["gaps"]]


def test_under_the_program_names_of_open_mpi_6(lab):
    """Open MPI 5's launcher under that name, beside a daemon that has no other."""
    programs = STACKS["ompi5"].prefix / "bin"
    own = lab.home / "bin"
    own.mkdir()
    for name in ("prte", "prted"):
        shutil.copy(programs / name, own / f"ompi-{name}")
    (own / "prterun").symlink_to("ompi-prte")
    (lab.home / "lib").symlink_to(programs.parent / "lib")
    lab.script("rsh", f'host=$1; shift; exec ssh $host PATH={own}:/usr/bin "$@"')
    saved = lab.home / "run.json"
    job = lab.start([lab.product, "run", "--stall-timeout", "5", "-o", saved, "--", own / "prterun", "--host",
                     "node1:2,node2:2", "--prtemca", "plm_ssh_no_tree_spawn", "1", "--prtemca", "plm_ssh_agent",
                     lab.home / "rsh", lab.program("allreduce", "ompi5"), "sleep", 3])
    job.wait_for_output("stalled[rank-not-in-init]: rank 3")
    assert gist(lab.attach(f"--pid={launcher_of(lab)}").json) == LATE_RANK
