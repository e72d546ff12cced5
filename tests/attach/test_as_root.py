"""Root attaches to a user's job. The user must gain nothing by it: no rights, no hosts and none of root's secrets."""

import os
import shlex

import pytest

from lab import eventually
from lab.harness import UID

SECRET = "roots-own-secret"
FORGED = "x UserId=root(0) GroupId=root(0) JobState=RUNNING NodeList=node3"


def submit_with(lab, *options):
    line = shlex.join(lab.launch_line("mpich4+pmi2", "allreduce", "sleep", 3))
    job = lab.submit(["sbatch", "--quiet", "--wait", "--nodes=2", "--ntasks-per-node=2", *options, "--wrap", line])
    lab.settle(ranks=4)
    return job


def spy_on_ssh(lab):
    """Returns a PATH whose ssh notes who calls it for which host, and a function that gives those notes."""
    log = lab.home / "logins"
    log.touch()
    log.chmod(0o666)
    lab.script("ssh", f'for word; do [ "$last" != -- ] || echo "$(id -u) $word" >>{log}; last=$word; done\n'
                      'exec /usr/bin/ssh "$@"')
    return f"{lab.home}:/usr/bin", lambda: set(log.read_text().splitlines())


def permit_root_logins(lab):
    for host in lab.hosts:
        lab.root(host, f"mount -t tmpfs tmpfs /root; cp -r {lab.home}/.ssh /root\n"
                       f"echo export LOGIN={SECRET} >/root/.bashrc; sed -i /PermitRootLogin/d /etc/ssh/sshd_config\n"
                       "pid=$(</run/sshd.pid); rm /run/sshd.pid; kill -HUP $pid\n"
                       "until [ -s /run/sshd.pid ]; do sleep 0.05; done")


def folders_of_ours(lab):
    """The /proc folders of all that carries or is an agent, whoever runs it, with each one's host."""
    for host in lab.hosts:
        for folder in lab.proc(host).glob("[0-9]*"):
            try:
                if b"serve-agent" in (folder / "cmdline").read_bytes():
                    yield host, folder
            except (FileNotFoundError, ProcessLookupError):
                pass


def ids_of(folder):
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return {*status["Uid"].split(), *status["Gid"].split(), *status["Groups"].split()}


@pytest.mark.nodes(3)
@pytest.mark.parametrize("option", [f"--comment={FORGED}", f"--job-name=a\nJobId=1 JobName={FORGED}"])
def test_what_the_owner_writes_chooses_neither_user_nor_hosts(slurm_lab, option):
    job = submit_with(slurm_lab, option)
    capture = slurm_lab.attach(job, root=True).json
    assert (capture["job"]["user"], capture["verdict"]["ranks"], capture["gaps"]) == ("mpiuser", [3], [])
    assert [host["name"] for host in capture["hosts"]] == ["node1", "node2"]
    assert [listed["id"] for listed in slurm_lab.trace("list", "--format", "json").json["jobs"]] == [job.id]


@pytest.mark.parametrize("via", ["srun", "ssh"])
def test_what_runs_as_the_owner_has_nothing_of_roots(slurm_lab, via):
    lab = slurm_lab
    permit_root_logins(lab)
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    for command in ("squeue", "scontrol"):  # The lab's Slurm takes no token.
        lab.script(command, f'exec env -u SLURM_JWT /usr/bin/{command} "$@"')
    lab.start(f"mkdir -m 700 /run/{SECRET}; cd /run/{SECRET}; exec 7>file; "
              f"exec {lab.product} attach {job.id} --via {via} --samples 1000",
              env={"SLURM_JWT": SECRET, "OTHER": SECRET, "PATH": f"{lab.home}:/usr/bin"}, root=True)

    def agents():
        return {host: ids_of(folder) for host, folder in folders_of_ours(lab)
                if (folder / "cmdline").read_bytes().split(b"\0")[1:] == [b"serve-agent", b""]}
    eventually(lambda: agents() == {host: {str(UID)} for host in lab.hosts}, "every agent to be the owner")
    owners = [folder for _, folder in folders_of_ours(lab) if ids_of(folder) != {"0"}]
    assert len(owners) > 3 if via == "srun" else len(owners) == 3
    for folder in owners:
        assert ids_of(folder) == {str(UID)}
        assert SECRET.encode() not in (folder / "environ").read_bytes()
        assert not [link for link in [folder / "cwd", *(folder / "fd").iterdir()] if SECRET in os.readlink(link)]


@pytest.mark.nodes(3)
def test_a_host_that_only_the_job_names_is_reached_as_its_owner(lab):
    permit_root_logins(lab)
    job = lab.launch("mpich4", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    path, logins = spy_on_ssh(lab)
    assert lab.attach(job, "--hosts", "node3", root=True, env={"PATH": path}).verdict["ranks"] == [3]
    assert logins() == {f"{UID} node1", f"{UID} node2", "0 node3"}


@pytest.mark.nodes(4)
def test_a_relay_logs_in_only_as_the_owner(slurm_lab):
    lab = slurm_lab
    permit_root_logins(lab)
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3, nodes=4, per_node=1)
    lab.settle(ranks=4)
    path, logins = spy_on_ssh(lab)
    for host in lab.nodes:
        lab.root(host, f"echo PATH={path} >>/root/.bashrc")
    assert lab.attach(job, "--via", "ssh", "--fan-out", 2, root=True, env={"PATH": path}).verdict["ranks"] == [3]
    assert logins() == {"0 node1", "0 node2", f"{UID} node3", f"{UID} node4"}


def test_a_host_that_refuses_root_is_tried_as_the_owner(slurm_lab):
    job = submit_with(slurm_lab)
    path, logins = spy_on_ssh(slurm_lab)
    assert slurm_lab.attach(job, "--via", "ssh", root=True, env={"PATH": path}).verdict["ranks"] == [3]
    assert logins() == {f"{user} {host}" for user in (0, UID) for host in slurm_lab.nodes}


@pytest.mark.nodes(1)
def test_an_owner_is_refused_who_is_unknown_or_not_the_kernels(lab):
    lab.start(["sleep", "60"], env={"LSB_JOBID": "4711"})

    def attach(user):
        lab.script("bjobs", f"echo '4711|0|{user}|RUN|1 second(s)|login|queue'")
        return lab.attach("4711", "--samples", "1", root=True, env={"PATH": f"{lab.home}:/usr/bin"})
    assert attach("mpiuser").json["processes"]
    assert "'ghost', cannot be looked up" in attach("ghost").stderr
    for user in ("root", "nobody"):
        capture = attach(user).json
        assert not capture["processes"] and f"its processes run as uid {UID}" in capture["gaps"][0]["message"]


@pytest.mark.nodes(1)
def test_a_set_uid_program_does_not_make_root_the_owner(lab):
    lab.root("login", "install -m 4755 /bin/sleep /tmp/mpiexec")
    job = lab.start(["/tmp/mpiexec", "60"])
    eventually(lambda: (lab.proc("login") / str(job.pid) / "comm").read_text() == "mpiexec\n")
    outcome = lab.trace("attach", "--pid", job.pid, root=True)
    assert outcome.status == 2 and "set-uid" in outcome.stderr
