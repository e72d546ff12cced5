"""`run` on real MPI jobs. The gallery has a recipe for each way in which one dies."""

import collections
import json
import re
import shlex

import pytest

from lab import eventually
from lab.gallery import staging
from lab.gallery.breakage import drop_from
from lab.gallery.cells import RECIPES
from lab.schema import validated

LONG = pytest.mark.long


def launch(lab, how, *program, options=(), **details):
    return lab.launch(how, *program, prefix=[lab.product, "run", "-o", "run.json", *options, "--"], **details)


def capture_of(lab):
    """Waits for the file, which is written whole or not at all."""
    eventually((lab.home / "run.json").exists, "run's report", timeout=90)
    return validated(json.loads((lab.home / "run.json").read_text()))


def finish(lab, job, last_words):
    """Debian's MPICH sometimes hangs in MPI_Finalize, so a job that has said all may have to be interrupted."""
    job.wait_for_output(last_words)
    if "mpich4" in job.command:
        lab.settle(quiet=0.5)
        lab.run(["kill", "-TERM", job.pid])
    job.wait()
    return capture_of(lab)


def requests(capture):
    return [event for event in capture["timeline"] if event["protocol"]]


def assert_barriers_hold(capture):
    barriers = collections.defaultdict(list)
    for event in requests(capture):
        if event["operation"] == "barrier" and event["answered"]:
            barriers[event["world"], event["sequence"]].append(event)
    assert barriers
    for entries in barriers.values():
        assert min(entry["reply_time"] for entry in entries) >= max(entry["time"] for entry in entries)


@pytest.mark.parametrize("how", ["ompi4", "impi+pmi2", *(pytest.param(how, marks=LONG) for how in (
    "mpich3", "mpich4", "mpich5", "mvapich", "impi", "ompi5", "mpich5+pmi2", "ompi4+pmix", "ompi5+pmix", "impi+pmix",
    "mpich5+salloc", "ompi4+sbatch", "ompi5+salloc", "impi+sbatch"))])
@pytest.mark.unsanitized
def test_every_byte_of_a_healthy_job_is_a_named_message_on_one_clock(lab, how):
    skew = {"LD_PRELOAD": lab.program("libskew"), "SKEWED_HOST": "node2"}
    job = launch(lab, how, "allreduce", env=skew if how in ("impi+pmi2", "mpich5") else {})
    capture = finish(lab, job, "size=4 sum=4")
    assert capture["verdict"]["state"] == "started" and capture["gaps"] == []
    assert [world["size"] for world in capture["worlds"]] == [4]
    first = {}
    for event in requests(capture):
        first.setdefault((event["rank"], event["host"]), event["operation"])
        assert not event["malformed"] and not re.match(r"command \d|re(quest|ply)$", event["command"])
        assert not re.search("not decoded|only the reply", event["detail"] or "")
        assert 0 < event["time"] < 600
    assert first == {(0, "node1"): "init", (1, "node1"): "init", (2, "node2"): "init", (3, "node2"): "init"}
    assert_barriers_hold(capture)
    assert "until the last rank left MPI_Init" in job.output() and "came last" in job.output()


def test_what_a_job_printed_is_searched_unless_it_ended_well_and_no_file_is_asked_for(lab):
    line = shlex.join(lab.launch_line("ompi4", "allreduce", nodes=1))
    warning = "ssh: connect to host node9 port 22: No route to host"

    def report(*options, status=0):
        return lab.trace("run", *options, "--", "sh", "-c", f"echo '{warning}'; {line}; exit {status}").stderr
    assert "started: all 2 ranks" in (plain := report()) and warning not in plain
    assert warning in report("-o", "run.json") and warning in report(status=1)


@pytest.mark.parametrize("how", ["mpich3", pytest.param("mpich4", marks=LONG)])
def test_hydras_events_are_those_of_its_verbose_log(lab, how):
    """On one host, because the lines of two proxies mix. The log knows a rank only by the proxy's descriptor."""
    line = lab.launch_line(how, "allreduce", nodes=1, per_node=3, options=["-verbose"])
    job = lab.start([lab.product, "run", "-o", "run.json", "--", *line])
    capture = finish(lab, job, "size=3 sum=3")
    logged, recorded = collections.defaultdict(list), collections.defaultdict(list)
    # The proxy writes a request in pieces, and what others print may come between them.
    proxys = re.sub(r"\[mpiexec@login\] .*\n|size=3 sum=3\n", "", job.output())
    for fd, command, fields in re.findall(r"got pmi command \(from (\d+)\): (\w+)\n(.*)", proxys):
        key = re.search(r"\bkey=(\S+)", fields)
        logged[fd].append((command, key[1] if key else ""))
    for event in requests(capture):
        recorded[event["rank"]].append((event["command"], event["key"] or ""))
    assert len(recorded) == 3 and sorted(recorded.values()) == sorted(logged.values())


@pytest.mark.parametrize("how", ["mpich5", *(pytest.param(how, marks=LONG) for how in ("ompi5", "ompi4+pmix"))])
def test_a_stall_is_reported_with_stacks_and_traffic_and_no_rank_is_left(lab, how):
    job = launch(lab, how, "allreduce", "stop", 3, options=["--stall-timeout", "4", "--on-stall", "kill"])
    assert job.wait(90) == 124
    capture = capture_of(lab)
    assert (capture["verdict"]["cause"], capture["verdict"]["ranks"]) == ("process-stopped", [3])
    assert {event["rank"] for event in requests(capture) if event["origin"] == "captured"} == {0, 1, 2}
    assert any(frame["function"] == "misbehave" for stack in capture["stacks"] for frame in stack)
    eventually(lambda: not any(process.name.startswith("allreduce") for process in lab.processes()), "ranks to end")


def test_ranks_behind_a_firewall_run_on_and_agents_read_their_history(lab):
    # The launcher's own port stays open.
    lab.root("login", drop_from("10.77.0.2").replace("6818", "6818, 20000"))
    job = launch(lab, "mpich3", "allreduce", "late", 0, options=["--stall-timeout", "2"],
                 env={"MPIEXEC_PORT_RANGE": "20000:20000"})
    job.wait_for_output("the job is left as it is", timeout=90)
    for capture in capture_of(lab), lab.trace("attach", "--samples", 1, "--format", "json").json:
        history = [event for event in requests(capture) if event["rank"] == 3]
        assert (history[0]["command"], history[0]["origin"]) == ("init", "captured")
        assert (history[-1]["command"], history[-1]["answered"]) == ("barrier_in", False)
        assert len(capture["worlds"]) == 1
    (lab.home / "go").touch()
    assert job.wait() == 0 and "size=4 sum=4" in job.output()


@LONG
def test_ranks_past_the_descriptor_limit_are_read_by_agents(lab):
    line = lab.launch_line("mpich3", "allreduce", "sleep", 0, per_node=24)
    lab.start(["prlimit", "--nofile=64", lab.product, "run", "-o", "run.json", "--stall-timeout", 10, "--", *line])
    assert {event["rank"] for event in requests(capture_of(lab)) if event["command"] == "init"} == set(range(1, 48))


def test_a_rank_that_aborts_inside_mpi_init_is_named_with_its_backtrace(lab):
    job = launch(lab, "impi", "allreduce", env={"I_MPI_ASYNC_PROGRESS": "1", "I_MPI_ASYNC_PROGRESS_PIN": "9998,9999"})
    assert job.wait() != 0
    capture = capture_of(lab)
    assert capture["verdict"]["state"] == "failed"
    dead = [each for each in capture["processes"] if each["role"] == "rank" and each["threads"]]
    frames = capture["stacks"][dead[0]["threads"][0]["stacks"][-1]]
    assert dead[0]["rank"] in range(4)
    calls = [frame["function"] for frame in frames]
    assert calls.index("MPID_Abort") < calls.index("MPI_Init") < calls.index("main")


@LONG
@pytest.mark.parametrize("how, options", [("mpich5", []), ("impi", []), ("ompi4", ["--oversubscribe"]),
                                          ("ompi5", ["--map-by", ":oversubscribe"])])
def test_spawned_ranks_are_a_world_of_their_own(lab, how, options):
    line = lab.launch_line(how, "spawn", per_node=1, options=options)
    capture = finish(lab, lab.start([lab.product, "run", "-o", "run.json", "--", *line]), "spawned")
    assert [(world["size"], world["parent"]) for world in capture["worlds"]] == [(2, None), (2, 0)]
    assert capture["verdict"]["state"] == "started"


@LONG
@pytest.mark.parametrize("recipe, cause", [("T3", "undetermined"), ("T4", "peer-job-missing")])
def test_three_jobs_that_hang_while_they_join_are_a_stall(lab, recipe, cause):
    prefix = [lab.product, "run", "-o", "run.json", "--stall-timeout", "8", "--on-stall", "kill", "--"]
    job = staging.start(lab, next(each for each in RECIPES if each.name == recipe), "ompi4", prefix)
    assert job.wait(120) == 124
    capture = capture_of(lab)
    verdict = capture["verdict"]
    assert (verdict["phase"], verdict["cause"]) == ("spawn", cause) and verdict["ranks"][-1] == 1
    # Open MPI numbers its jobs as they start, and it is the last that differs.
    assert capture["worlds"][verdict["world"]]["name"] == max(world["name"] for world in capture["worlds"])


@LONG
def test_a_job_that_moves_is_looked_at_and_left_alone(lab):
    rsh = lab.script("rsh", 'touch looked; exec ssh "$@"')
    job = launch(lab, "mpich3", "after_init", "collectives", per_node=1,
                 options=["--stall-timeout", "3", "--on-stall", "kill", "--any-hang", "--rsh", rsh])
    eventually((lab.home / "looked").exists, "a look")
    lab.settle(ranks=2, quiet=2)
    assert job.running and job.output() == "started\n"


@pytest.mark.parametrize("verdict", ["drop", pytest.param("reject with tcp reset", marks=LONG)])
def test_a_firewall_that_shows_only_after_mpi_init_is_a_stall(lab, verdict):
    for host, peer in ("node1", "10.77.0.2"), ("node2", "10.77.0.1"):
        lab.root(host, drop_from(peer, verdict))
    job = launch(lab, "ompi4", "allreduce", per_node=1, options=["--stall-timeout", "4", "--on-stall", "kill"])
    assert job.wait(120) == 124
    assert capture_of(lab)["verdict"]["cause"] == "firewall"


@pytest.mark.parametrize("any_hang", [True, pytest.param(False, marks=LONG)])
def test_a_deadlock_is_reported_and_counts_as_a_stall_only_with_any_hang(lab, any_hang):
    job = launch(lab, "mpich3", "after_init", "deadlock", per_node=1,
                 options=["--stall-timeout", "2", "--on-stall", "kill", *(["--any-hang"] if any_hang else [])])
    if any_hang:
        assert job.wait(90) == 124
    else:
        job.wait_for_output("the job is left as it is", timeout=90)
    assert capture_of(lab)["verdict"]["after_start"]["state"] == "deadlocked"
    assert [lab.trace("analyze", "run.json", *flag).status for flag in ([], ["--any-hang"])] == [0, 1]


@LONG
def test_an_interrupted_job_is_shown_as_it_was(lab):
    job = launch(lab, "mpich3", "allreduce", "sleep", 3)
    lab.settle(ranks=4, quiet=6)
    lab.run(["kill", "-INT", job.pid], check=True)
    job.wait()
    verdict = capture_of(lab)["verdict"]
    assert (verdict["cause"], verdict["ranks"]) == ("rank-not-in-init", [3])


@LONG
def test_ranks_that_the_recorder_did_not_reach_are_a_gap(lab):
    line = lab.launch_line("mpich5", "allreduce", options=["-genvnone"])
    assert lab.trace("run", "-o", "run.json", "--", *line).status == 0
    capture = capture_of(lab)
    assert capture["verdict"]["state"] == "unknown" and capture["gaps"][0]["kind"] == "not-recorded"


@pytest.mark.parametrize("how", ["ompi4", "ompi4+pmix"])
def test_a_host_that_cannot_be_probed_after_the_job_has_failed_is_a_gap(lab, how):
    ends_on_failure = {"SLURM_KILL_BAD_EXIT": "1"}
    locks_out_and_fails = """[ $PMIX_RANK != 3 ] || { echo '[ $HOSTNAME != node2 ] || exit 1' >.bashrc; exit 1; }
                             exec "$@" """
    job = launch(lab, how, "allreduce", wrapper=[lab.script("wrapper", locks_out_and_fails)], env=ends_on_failure)
    assert [gap["host"] for gap in capture_of(lab)["gaps"] if gap["kind"] == "host-unreachable"] == ["node2"]
    job.wait_for_output("node2: no answer after the job had ended")


def test_a_wrapper_that_polls_makes_no_progress(lab):
    poll = "until [ -e go ]; do sh -c 'sleep 0.2; :'; done"
    wrapper = lab.script("wrapper", f'[ $PMI_RANK != 1 ] || env sh -c "{poll}"; exec "$@"')
    job = lab.start([lab.product, "run", "-o", "run.json", "--stall-timeout", "2", "--on-stall", "kill", "--",
                     "mpiexec.mpich", "-n", 2, wrapper, lab.program("allreduce", "mpich4")])
    assert job.wait(60) == 124
    assert capture_of(lab)["verdict"]["ranks"] == [1]


@LONG
def test_a_scripts_second_job_that_hangs_before_its_first_rank_is_a_stall(lab):
    first = shlex.join(lab.launch_line("mpich3", "allreduce", nodes=1))
    second = shlex.join(lab.launch_line("mpich3", "allreduce"))
    (lab.home / ".bashrc").write_text('[ "$(hostname)" != node2 ] || sleep 600\n')
    job = lab.start([lab.product, "run", "-o", "run.json", "--stall-timeout", "2", "--on-stall", "kill", "--",
                     "sh", "-c", f"{first}; sleep 3; {second}; :"])
    assert job.wait(120) == 124 and "size=2 sum=2" in job.output()
    verdict = capture_of(lab)["verdict"]
    assert (verdict["state"], verdict["phase"], verdict["hosts"]) == ("stalled", "launch", ["node2"])


def test_a_lookup_that_stays_unanswered_is_a_stall(lab):
    job = launch(lab, "ompi4", "pmix_exchange", "lookup", per_node=1,
                 options=["--stall-timeout", "3", "--on-stall", "kill"])
    assert job.wait(90) == 124
    capture = capture_of(lab)
    names = [(event["rank"], event["operation"], event["key"], event["answered"], event["value"] is not None)
             for event in requests(capture) if event["operation"] in ("publish", "lookup")]
    assert sorted(names) == [(0, "publish", "lab.port", True, True), (1, "lookup", "lab.absent", False, False),
                             (1, "lookup", "lab.port", True, True)]
    assert capture["verdict"]["ranks"] == [1]


def test_it_can_still_look_after_its_file_was_replaced(lab):
    job = lab.start([lab.product, "run", "-o", "run.json", "--stall-timeout", "2", "--on-stall", "kill",
                     "--", "sh", "-c",
                     f"rm {lab.product}; exec mpiexec.mpich -n 2 {lab.program('allreduce', 'mpich4')} sleep 1"])
    assert job.wait(60) == 124
    assert [host["answered"] for host in capture_of(lab)["hosts"]] == [True]


@LONG
def test_diff_of_a_recorded_run_and_an_attach_blames_neither_libraries_nor_the_recorder(lab):
    finish(lab, launch(lab, "mpich3", "allreduce"), "size=4 sum=4")
    job = lab.launch("mpich3", "allreduce", "sleep", 3)
    lab.settle(ranks=4)
    lab.attach(job, "-o", "hung.json")
    found = lab.trace("diff", "--format", "json", "run.json", "hung.json").json["differences"]
    assert [each["summary"] for each in found] == ["the runs end differently"]
