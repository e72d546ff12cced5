"""`run` is invisible to its command, and the recorder to its process. These need one host and no MPI."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from lab import BUILD, Lab

PROGRAMS = Path(__file__).parent / "programs"
RECORDER = "libwireup-trace-recorder.so"
AS_RANK = ["env", "PMI_RANK=0", "PMI_SIZE=1"]


@pytest.fixture(scope="module")
def host():
    with Lab(nodes=1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def toy(host):
    """The words that start a toy MPI program; its fate follows."""
    library = host.program(PROGRAMS / "libmpi_toy.c")
    flags = ("-Wl,--no-as-needed", f"-L{host.home}", f"-l:{Path(library).name}", "-Wl,-rpath,$ORIGIN")
    return [host.program(PROGRAMS / "interpreter.c"), host.program(PROGRAMS / "libbinding.c", flags=flags)]


def recorded(host, *command, **details):
    outcome = host.trace("run", "-o", "out.json", "--", *command, **details)
    return outcome, json.loads((host.home / "out.json").read_text())


def ranks(capture):
    return [process for process in capture["processes"] if process["role"] == "rank"]


@pytest.mark.unsanitized
def test_input_output_status_and_the_users_preload_pass_through(host):
    own = host.program("libskew")
    outcome = host.trace("run", "--", "sh", "-c", 'cat; echo "$LD_PRELOAD" >&2; exit 7', stdin="in\0put",
                         env={"LD_PRELOAD": own})
    assert (outcome.status, outcome.stdout) == (7, "in\0put")
    assert outcome.stderr.startswith(f"{own}:{host.home}/{RECORDER}\n")


def test_a_closed_standard_input_costs_no_output(host):
    assert host.run(f"{host.product} run -- sh -c 'sleep 0.2; echo said' <&-").stdout == "said\n"


def test_a_terminal_stays_a_terminal(host):
    outcome = host.run(["script", "-qec", f"{host.product} run -- sh -c 'test -t 1 && echo yes'", "/dev/null"])
    assert outcome.stdout.startswith("yes\n")


@pytest.mark.parametrize("words, status", [(["--", "./absent"], 127), (["--", "/etc/hosts"], 126), ([], 125),
                                           (["-o", "/absent/x.json", "--", "touch", "ran"], 125)])
def test_its_own_failures_have_the_statuses_of_timeout(host, words, status):
    outcome = host.trace("run", *words)
    assert outcome.status == status and outcome.stderr.startswith("wireup-trace: ")
    assert not (host.home / "ran").exists()


def test_a_signal_goes_to_the_command(host):
    script = "trap 'exit 9' TERM; echo up; while sleep 0.1; do :; done"
    job = host.start([host.product, "run", "--", "sh", "-c", script])
    job.wait_for_output("up")
    host.run(["kill", "-TERM", job.pid], check=True)
    assert job.wait() == 9


def test_the_job_and_its_output_outlive_wireup_trace(host, toy):
    script = 'echo up; until [ -e killed ]; do sleep 0.1; done; seq 100000; "$@"'
    job = host.start([host.product, "run", "--", *AS_RANK, "sh", "-c", script, "sh", *toy, "live"])
    job.wait_for_output("up")
    host.run(["kill", "-KILL", job.pid], check=True)
    job.wait()
    (host.home / "killed").touch()
    job.wait_for_output("100000\nMPI_Init gave 0", outlives_command=True)


def test_a_reader_that_leaves_ends_the_writer(host):
    assert host.run(f"{host.product} run -- yes 2>/dev/null | head -1; echo ${{PIPESTATUS[0]}}").stdout == "y\n141\n"


def test_the_recorder_is_found_in_lib_and_its_absence_fails_nothing(host):
    host.run(f"mkdir -p prefix/bin prefix/lib; cp {host.product} prefix/bin", check=True)
    command = ["prefix/bin/wireup-trace", "run", "--", "sh", "-c", "echo $LD_PRELOAD"]
    outcome = host.run(command)
    assert (outcome.status, outcome.stdout) == (0, "\n") and "the job runs unrecorded" in outcome.stderr
    host.run(["cp", RECORDER, "prefix/lib"], check=True)
    assert host.run(command).stdout == f"{host.home}/prefix/lib/{RECORDER}\n"


def test_a_stream_without_the_token_is_not_read(host, toy):
    wrong = f"WIREUP_TRACE_RECORD={'0' * 32},${{WIREUP_TRACE_RECORD#*,}}"
    _, capture = recorded(host, "sh", "-c", f'{wrong} "$@"', "sh", *AS_RANK, *toy, "live")
    assert not ranks(capture) and capture["verdict"]["state"] == "unknown"
    assert [gap["kind"] for gap in capture["gaps"]] == ["not-recorded"]


def test_mpi_init_is_marked_in_a_library_that_was_opened_locally(host, toy):
    outcome, capture = recorded(host, *AS_RANK, "sh", "-c", 'ls >/dev/null; "$@"; true', "sh", *toy, "live")
    assert outcome.stdout == "MPI_Init gave 0\n" and capture["verdict"]["state"] == "started"
    assert [capture["programs"][rank["program"]]["name"] for rank in ranks(capture)] == ["interpreter"]


@pytest.mark.parametrize("fate, end", [("abort", {"signal": 6}), ("crash", {"signal": 11}), ("handled", {"signal": 11}),
                                       ("exit", {"code": 3}), ("_exit", {"code": 3})])
def test_an_end_inside_mpi_init_has_a_backtrace(host, toy, fate, end):
    outcome, capture = recorded(host, *AS_RANK, *toy, fate)
    [rank] = ranks(capture)
    assert outcome.status == end.get("code", 128 + end.get("signal", 0))
    assert end.items() <= rank["exit"].items()
    names = [frame["function"] for frame in capture["stacks"][rank["threads"][0]["stacks"][-1]]]
    assert names[names.index("set_up_fabric"):][:2] == ["set_up_fabric", "MPI_Init"]
    assert capture["verdict"]["state"] == "failed"


def test_descriptors_that_the_program_reuses_are_left_alone(host, toy):
    assert recorded(host, *AS_RANK, *toy, "reuse", "live")[0].stdout == "MPI_Init gave 0\n"


@pytest.mark.parametrize("limit", ["--fsize=0", "--fsize=100", "--nofile=4"])
def test_tight_limits_do_not_end_the_rank(host, toy, limit):
    outcome, _ = recorded(host, "prlimit", limit, *AS_RANK, *toy, "live")
    assert (outcome.status, outcome.stdout) == (0, "MPI_Init gave 0\n")


def test_the_recorder_needs_only_glibc_2_28():
    listing = subprocess.run(["readelf", "--dynamic", "--version-info", BUILD / RECORDER], capture_output=True,
                             text=True, check=True, env={**os.environ, "LC_ALL": "C"}).stdout
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", listing)) <= 28
    needed = {name for name in re.findall(r"Shared library: \[(.*)\]", listing) if not name.startswith("ld-")}
    assert needed == {"libc.so.6", "libdl.so.2"}


@pytest.mark.unsanitized
def test_it_stays_with_a_job_that_it_has_no_threads_to_watch(host):
    outcome = host.run(f"ulimit -s 4000000 -v 3000000; {host.product} run -- sh -c 'sleep 1; echo done; exit 7'")
    assert (outcome.status, outcome.stdout) == (7, "done\n")
    assert "cannot watch the job any longer" in outcome.stderr


def test_it_returns_only_when_a_slow_reader_has_the_output(host):
    script = (f"rm -f read; ({host.product} run -- head -c 120000 /dev/zero 2>/dev/null; ls read >&2) |"
              " (sleep 3; touch read; wc -c)")
    outcome = host.run(script)
    assert (outcome.stdout, outcome.stderr) == ("120000\n", "read\n")


def test_a_record_that_ends_early_is_a_gap(host, toy):
    _, capture = recorded(host, "prlimit", "--fsize=700", *AS_RANK, *toy, "exit")
    assert "truncated" in [gap["kind"] for gap in capture["gaps"]]


@pytest.mark.parametrize("setting, redirection", [
    ("", ">/dev/full"), ("", ">&-"), ("", "1</dev/null"), ("", ">/tmp/small/out"), ("ulimit -f 8;", ">limited 2>&1"),
])
def test_output_that_cannot_be_written_ends_the_command_as_without_run(host, setting, redirection):
    host.root("login", "mkdir -p /tmp/small; mount -t tmpfs -o size=4k tmpfs /tmp/small")
    alone, watched = (host.run(f"{setting} {prefix} seq 5000 {redirection} || echo $?")
                      for prefix in ("", f"{host.product} run --"))
    assert alone.stdout and watched.stdout == alone.stdout
    assert ("write error" in watched.stderr) == ("write error" in alone.stderr)


def test_output_that_goes_to_a_file_is_read_back_from_where_it_began(host):
    host.run(f"echo earlier >log; {host.product} run -o out.json -- sh -c 'echo out; echo error >&2' >>log 2>errors")
    assert [line["text"] for line in json.loads((host.home / "out.json").read_text())["output"]] == ["out", "error"]


STRANGERS = """
import os, socket, subprocess, sys
port = int(os.environ["WIREUP_TRACE_RECORD"].split(",")[1])
idle = [socket.create_connection(("127.0.0.1", port), timeout=30) for _ in range(int(sys.argv[1]))]
subprocess.run(sys.argv[2:])
print("dropped", idle[-1].recv(1))
"""


def test_connections_without_a_token_are_dropped_and_keep_no_rank_out(host, toy):
    outcome = host.run(["prlimit", "--nofile=64", host.product, "run", "-o", "out.json", "--", "/usr/bin/python3", "-c",
                        STRANGERS, 40, *AS_RANK, *toy, "live"])
    assert outcome.stdout.endswith("dropped b''\n")
    assert json.loads((host.home / "out.json").read_text())["verdict"]["state"] == "started"


@pytest.mark.parametrize("command", ["seq 20000", "sh -c 'sleep 1; echo result'"])
def test_output_that_a_reader_leaves_behind_is_no_success(host, command):
    assert host.run(f"{host.product} run -- {command} | sleep 0.5; echo ${{PIPESTATUS[0]}}").stdout == "141\n"
