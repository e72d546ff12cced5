"""Attach finds a job by every kind of name, and of a host's processes only the job's own."""

import shlex

import pytest

from lab import STACKS, eventually


def ranks_of(outcome):
    return sorted((p["world"], p["rank"], p["host"]) for p in outcome.json["processes"] if p["role"] == "rank")


def program_of(outcome, process):
    return outcome.json["programs"][process["program"]]


def wait_for_ranks(lab, count):
    eventually(lambda: sum(p.name.startswith("allreduce") for p in lab.processes()) == count, f"{count} ranks")
    lab.settle()


def test_keeps_two_jobs_apart_and_tells_ranks_from_their_wrappers_and_children(lab):
    wrapper = lab.script("wrapper", 'sleep 1000 & "$@"; echo done')
    wrapped = lab.launch("mpich4", "allreduce", "fork", "all", "sleep", 3, wrapper=[wrapper])
    other = lab.launch("mpich4", "allreduce", "sleep", 0, per_node=1)
    wait_for_ranks(lab, 10)

    outcome = lab.attach(wrapped)
    assert ranks_of(outcome) == [(0, 0, "node1"), (0, 1, "node1"), (0, 2, "node2"), (0, 3, "node2")]
    assert outcome.verdict["ranks"] == [3]
    around = [(p["relation"], program_of(outcome, p)["name"]) for p in outcome.json["processes"]
              if p["rank"] == 3 and p["role"] != "rank"]
    assert sorted(around) == [("child", "allreduce.mpich"), ("child", "sleep"), ("wrapper", "wrapper")]

    from_afar = lab.trace("attach", "--pid", f"login:{other.pid}", "--format=json", "--stall-timeout=1", host="node2")
    assert ranks_of(from_afar) == [(0, 0, "node1"), (0, 1, "node2")]
    assert from_afar.verdict["ranks"] == [0]

    listed = lab.trace("list", "--format", "json").json
    assert (listed["kind"], {job["id"] for job in listed["jobs"]}) == ("list", {wrapped.id, other.id})
    unnamed = lab.trace("attach")
    assert unnamed.status == 2 and "2 running jobs" in unnamed.stderr and other.id in unnamed.stderr


@pytest.mark.parametrize("how", ["ompi4", *(pytest.param(how, marks=pytest.mark.long) for how in
                                            ("mpich5", "impi", "ompi5"))])
def test_includes_a_spawned_job_as_a_world_of_its_own(lab, how):
    options = ["--oversubscribe"] if "ompi" in how else []
    lab.launch(how, "spawn", "sleep", 1, per_node=1, options=options)
    eventually(lambda: sum(p.name.startswith("spawn") for p in lab.processes()) == 4, "the spawned ranks")
    lab.settle()
    outcome = lab.trace("attach", "--format=json", "--stall-timeout=1")
    assert [(world["size"], world["parent"]) for world in outcome.json["worlds"]] == [(2, None), (2, 0)]
    assert [outcome.verdict[key] for key in ("cause", "world", "ranks")] == ["rank-not-in-init", 1, [1]]


@pytest.mark.long
def test_a_host_file_names_the_host_whose_ssh_has_died(lab):
    (lab.home / "hosts").write_bytes(b"# nodes\r\nnode1:2\r\nnode2:2  # the second\r\n")
    lab.root("node2", "echo PubkeyAuthentication no >>/etc/ssh/sshd_config; kill -HUP $(</run/sshd.pid)")
    job = lab.start([STACKS["mpich4"].mpiexec, "-f", "hosts", "-n", 4, lab.program("allreduce", "mpich4")])
    lab.settle(ranks=2)
    verdict = lab.attach(job).verdict
    assert (verdict["cause"], verdict["hosts"]) == ("ssh-auth", ["node2"])


def test_takes_a_slurm_job_a_step_and_an_array_element(slurm_lab):
    lab = slurm_lab
    program = lab.program("allreduce", "mpich4")
    step = f"srun --overlap --mpi=pmi2 -N2 -n2 {program} sleep"
    script = f"{step} 0 & until squeue -hs -j $SLURM_JOB_ID -o %i | grep -qF .0; do sleep 0.1; done; {step} 1"
    batch = lab.submit(["sbatch", "--wait", "-N2", "-n2", "--wrap", script])
    array = lab.submit(["sbatch", "--wait", "--array=0-1", "-N2", "-n2", "--wrap", f"{step} $SLURM_ARRAY_TASK_ID"])
    wait_for_ranks(lab, 8)

    whole = lab.attach(batch)
    assert sorted(world["step"] for world in whole.json["worlds"]) == [f"{batch.id}.0", f"{batch.id}.1"]
    assert sorted(f["ranks"] for f in whole.verdict["findings"] if f["cause"] == "rank-not-in-init") == [[0], [1]]
    assert {route["via"] for host in whole.json["hosts"] for route in host["routes"]} >= {"srun"}
    for name, culprit in ((f"{batch.id}.1", 1), (f"{array.id}_0", 0), (f"{array.id}_1", 1)):
        outcome = lab.attach(name)
        assert ranks_of(outcome) == [(0, 0, "node1"), (0, 1, "node2")], name
        assert outcome.verdict["ranks"] == [culprit], name

    assert {job["id"] for job in lab.trace("list", "--format=json").json["jobs"]} == {
        batch.id, f"{array.id}_0", f"{array.id}_1"}
    assert "DerivedExitCode=0:0" in lab.run(["scontrol", "--details", "show", "job", batch.id]).stdout
    pending = lab.submit(["sbatch", "--wait", "--hold", "--wrap", "true"])
    finished = lab.submit(["srun", "true"])
    finished.wait()
    for name, words in ((pending.id, "is pending"), (finished.id, "has finished"), ("999999", "knows no job"),
                        (f"{batch.id}.77", "no running step")):
        refusal = lab.trace("attach", name)
        assert refusal.status == 2 and words in refusal.stderr and refusal.stderr.count("\n") == 1, name
    stranger = lab.run(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", lab.product, "attach", batch.id],
                       root=True)
    assert stranger.status == 2 and "belongs to another user" in stranger.stderr


@pytest.mark.long
@pytest.mark.parametrize("suffix", ["", "+1"])
def test_a_heterogeneous_job_is_one_job_by_any_of_its_names(slurm_lab, suffix):
    lab = slurm_lab
    part = ["-N1", "-n2", "--mpi=pmi2", lab.program("allreduce", "mpich4"), "sleep", "3"]
    line = shlex.join(["srun", *part, ":", *part])
    job = lab.submit(["sbatch", "--wait", "-N1", "-n2", "-wnode1", ":", "-N1", "-n2", "-wnode2", "--wrap", line])
    wait_for_ranks(lab, 4)
    outcome = lab.attach(job.id + suffix)
    assert ranks_of(outcome) == [(0, 0, "node1"), (0, 1, "node1"), (0, 2, "node2"), (0, 3, "node2")]
    assert outcome.verdict["ranks"] == [3]


@pytest.mark.long
@pytest.mark.parametrize("how", ["mpich4+pmi2", "mpich4+salloc"])
def test_a_launchers_pid_leads_to_its_slurm_step(lab, how):
    lab.launch(how, "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    launcher = min(p.pid for p in lab.processes() if p.host == "login" and p.name.startswith(("srun", "mpiexec")))
    outcome = lab.trace("attach", "--pid", launcher, "--format=json", "--stall-timeout=1")
    assert (len(ranks_of(outcome)), outcome.verdict["ranks"]) == (4, [3])


@pytest.mark.parametrize("name", ["wireup-trace check", "my run Tasks=99 SrunHost:Pid=node2:1"])
def test_a_steps_name_is_only_a_name(lab, name):
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3, options=["--job-name", name])
    lab.settle(ranks=4)
    capture = lab.attach(f"{job.id}.0").json
    assert ([(step["name"], step["tasks"]) for step in capture["job"]["steps"]], capture["gaps"]) == ([(name, 4)], [])
