"""Ranks in containers as Apptainer and Podman make them without root, attached to from the host."""

import json

import pytest

# The program exists only in the container's own file system.
CONTAINER = """exec unshare --user --map-root-user --mount --pid --fork --mount-proc sh -ec '
    mount -t tmpfs image /mnt; cp "$1" /mnt/simulate; shift; /mnt/simulate "$@"; :' container "$@" """


@pytest.mark.parametrize("how", ["mpich4", pytest.param("mpich4+pmi2+sbatch", marks=pytest.mark.long)])
def test_names_the_rank_and_its_functions_through_other_namespaces(lab, how):
    for host in lab.nodes:  # The kernel mounts no new /proc for a user while the lab covers a file of the old one.
        lab.root(host, "umount /proc/sys/kernel/random/boot_id")
    job = lab.launch(how, "allreduce", "sleep", 3, wrapper=[lab.script("container", CONTAINER)])
    lab.settle(ranks=4)
    capture = lab.attach(job).json
    assert (capture["verdict"]["cause"], capture["verdict"]["ranks"]) == ("rank-not-in-init", [3])

    ranks = {each["rank"]: each for each in capture["processes"] if each["role"] == "rank"}
    on_hosts = {each.rank: each.pid for each in lab.processes() if each.name == "simulate"}
    assert {number: each["pid"] for number, each in ranks.items()} == on_hosts

    def frames(number):
        stack = capture["stacks"][ranks[number]["threads"][0]["stacks"][-1]]
        return {(frame["module"], frame["function"]) for frame in stack}

    assert {("simulate", "misbehave"), ("simulate", "main")} <= frames(3)
    assert any(function and function.endswith("MPI_Init") for _, function in frames(0))


def test_under_run_each_rank_is_one_process(lab):
    for host in lab.nodes:
        lab.root(host, "umount /proc/sys/kernel/random/boot_id")
    job = lab.launch("mpich4", "allreduce", "sleep", 3, wrapper=[lab.script("container", CONTAINER)],
                     prefix=[lab.product, "run", "-o", "run.json", "--stall-timeout", "3", "--on-stall", "kill", "--"])
    assert job.wait(90) == 124
    capture = json.loads((lab.home / "run.json").read_text())
    assert sorted(each["rank"] for each in capture["processes"] if each["role"] == "rank") == [0, 1, 2, 3]
    assert (capture["verdict"]["cause"], capture["verdict"]["ranks"], len(capture["worlds"])) == (
        "rank-not-in-init", [3], 1)
