"""`diff GOOD BAD`, on logs and captures."""

import json

import pytest

from .reading import analyze, case_text, trace

GOOD = case_text("hydra-same-host-id", "good-run.txt")
BAD = case_text("hydra-same-host-id")


@pytest.fixture
def diff(tmp_path):
    def run(good, bad, *options):
        for name, content in (("good", good), ("bad", bad)):
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return trace("diff", *options, tmp_path / "good", tmp_path / "bad")
    return run


def differences(done):
    document = json.loads(done.stdout)
    assert (document["format"], document["kind"]) == ("wireup-trace", "diff")
    return {each["topic"]: each for each in reversed(document["differences"])}


@pytest.mark.parametrize("as_capture", [False, True])
def test_leads_with_the_equal_host_ids(diff, as_capture):
    done = diff(analyze(GOOD) if as_capture else GOOD, BAD)
    assert done.returncode == 1
    assert "host ids in hostname[*] are equal on all hosts in the bad run" in done.stdout.decode().splitlines()[0]


def test_names_ports_and_descriptors_are_no_difference(diff):
    again = GOOD.replace("7355", "9012").replace("from 4", "from 7").replace("00000140", "00000777")
    done = diff(GOOD, again, "--format", "json")
    assert (done.returncode, differences(done)) == (0, {})


def test_finds_the_first_step_and_the_missing_keys(diff):
    cut = GOOD.rindex("[proxy", 0, GOOD.index("key=MVAPICH2_0001"))
    found = differences(diff(GOOD, GOOD[:cut], "--format", "json"))
    assert found["step"]["summary"] == "the runs first part at ranks 0-1, after barrier 1"
    assert found["step"]["good"].startswith("put MVAPICH*_*")
    assert found["key"]["good"] == "MVAPICH*_*"


@pytest.mark.parametrize("command", ["init", "barrier_in"])
def test_a_torn_request_of_a_run_that_started_is_no_difference(diff, command):
    torn = GOOD.replace(f"): {command}", "):", 1)
    assert torn != GOOD
    assert differences(diff(GOOD, torn, "--format", "json")) == {}


def test_a_put_that_lost_its_key_is_no_key_of_its_own(diff):
    key = GOOD.index("key=MVAPICH2_0001")
    line = GOOD.rindex("\n", 0, key) + 1
    torn = GOOD[:line] + "[mpiexec@login] [pgid: 0] got PMI command: cmd=barrier_in\n" + GOOD[line:]
    assert differences(diff(torn, GOOD, "--format", "json")) == {}


def test_a_torn_init_does_not_hide_where_the_runs_part(diff):
    cut = GOOD[:GOOD.rindex("[proxy", 0, GOOD.index("key=MVAPICH2_0001"))]
    found = differences(diff(GOOD, cut.replace("): init", "):", 1), "--format", "json"))
    assert found["step"]["summary"] == "the runs first part at ranks 0-1, after barrier 1"


def test_compares_the_facts_of_hosts(diff):
    listing = "CA 'mlx5_0'\nCA type: MT4119\nFirmware version: {}\n"
    found = differences(diff(listing.format("16.27"), listing.format("16.35"), "--format", "json"))
    assert "16.27" in found["hosts"]["good"] and "16.35" in found["hosts"]["bad"]


def test_texts_that_tell_nothing_are_not_called_alike(diff):
    done = diff("It works.\n", "It hangs.\n")
    assert done.returncode == 3 and done.stdout.startswith(b"unknown")


def test_names_an_option_that_it_does_not_have(diff):
    done = diff(GOOD, BAD, "--redact")
    assert done.returncode == 2 and b"--redact" in done.stderr
