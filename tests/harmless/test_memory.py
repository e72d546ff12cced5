"""A job near its memory limit. The cgroup's files are made up here."""

import pytest

from lab import eventually

MIB = 1 << 20


def limit_memory(lab, host, spare, cached=0):
    """At the root of both versions' trees, which every process is below."""
    files = {"memory.max": 1024 * MIB, "memory.current": 1024 * MIB - spare, "memory.stat": f"inactive_file {cached}",
             "memory/memory.limit_in_bytes": 1024 * MIB, "memory/memory.usage_in_bytes": 1024 * MIB - spare,
             "memory/memory.stat": f"total_inactive_file {cached}"}
    lab.root(host, "mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory;"
             + ";".join(f"echo {value} >{name}" for name, value in files.items()))


def routes(capture):
    return {host["name"]: [f"{route['via']} {route['outcome']}" for route in host["routes"]]
            for host in capture["hosts"] if host["name"] != "login"}


def test_no_agent_starts_where_there_is_no_room_for_it(lab):
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    limit_memory(lab, "node1", spare=0, cached=500 * MIB)
    limit_memory(lab, "node2", spare=8 * MIB)
    capture = lab.attach(job).json
    assert routes(capture) == {"node1": ["srun answered"], "node2": ["srun no-room", "ssh no-room"]}
    assert [gap["host"] for gap in capture["gaps"] if "memory limit" in gap["message"]] == ["node2"]
    assert capture["verdict"]["cause"] == "undetermined"


def test_a_copy_of_the_program_needs_room_too(lab):
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    limit_memory(lab, "node2", spare=33 * MIB)
    lab.run(["install", lab.product, "/tmp/wireup-trace"], check=True)
    capture = lab.run(["/tmp/wireup-trace", "attach", job.id, "--format=json", "--samples=1"]).json
    assert routes(capture) == {"node1": ["srun answered"], "node2": ["srun no-room", "ssh no-room"]}


def test_agents_are_the_oom_killers_first_choice(lab):
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    lab.start([lab.product, "attach", job.id, "--samples", "1000"])

    def scores():
        return [(lab.proc(process.host) / str(process.pid) / "oom_score_adj").read_text()
                for process in lab.processes() if process.name == "wireup-trace"]
    eventually(lambda: scores() == ["1000\n"] * 4, "wireup-trace and its three agents to volunteer")


@pytest.mark.parametrize("gatherer, used, expected", [("linux", 100 * MIB, ["srun answered"]),
                                                      ("linux", 500 * MIB, ["srun no-room", "ssh answered"]),
                                                      ("none", 0, ["srun no-room", "ssh answered"])])
def test_a_step_is_added_only_to_a_job_that_slurm_shows_to_have_room(lab, gatherer, used, expected):
    job = lab.launch("mpich4+pmi2", "allreduce", "sleep", 3, options=["--mem=1000"])
    lab.settle(ranks=4)
    config = f"TaskPlugin = task/cgroup\nConstrainRAMSpace = yes\nJobAcctGatherType = jobacct_gather/{gatherer}"
    lab.script("scontrol", f'[ "$2" != config ] || exec echo "{config}"; exec /usr/bin/scontrol "$@"')
    lab.script("sstat", f"echo '4|node[1-2]|cpu=00:00:00,mem={used},vmem=0|'")
    capture = lab.attach(job, env={"PATH": f"{lab.home}:/usr/bin"}).json
    assert (routes(capture), capture["verdict"]["ranks"]) == ({host: expected for host in lab.nodes}, [3])
