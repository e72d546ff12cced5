"""What a text does not show is not claimed, and a log is not refused for the way that it begins."""

import json

import pytest

from importers.reading import analyze, brief_of, case_text, trace

REFUSED_LOGIN = "ada@node7: Permission denied (publickey).\n"
NO_SLOTS = case_text("ompi-not-enough-slots")


def test_one_ranks_greeting_says_nothing_of_the_others():
    done = trace("analyze", "-", stdin=b"hello from rank 3 of 8\n")
    assert done.returncode == 3 and b"unknown: 1 of 8 ranks was seen past start-up" in done.stdout
    assert b"ended" not in done.stdout


@pytest.mark.parametrize("source", ["log", "run", "attach", "probe", "later"])
@pytest.mark.parametrize("event", [{"operation": "abort"}, {"operation": "init", "answered": True, "status": 1}])
def test_a_protocol_of_a_later_release_is_read(source, event):
    capture = {"format": "wireup-trace", "version": 1, "kind": "capture", "source": source, "worlds": [{"size": 2}],
               "timeline": [{"world": 0, "rank": 0, "protocol": "pmi9", **event}]}
    assert len(analyze(json.dumps(capture))["timeline"]) == 1


@pytest.mark.parametrize("form", ["text", "markdown", "json", "html", "perfetto", "dot"])
@pytest.mark.parametrize("case", ["healthy-hydra-verbose", "hwloc-x11-strace", "slurm-pmix-fence-timeout",
                                  "cray-bootstrap-barrier", "ompi-not-enough-slots"])
def test_our_own_report_is_not_the_jobs_words(form, case):
    report = trace("analyze", "--format", form, "-", stdin=REFUSED_LOGIN.encode()).stdout.decode()
    assert "ssh" in report
    assert brief_of(f"loading modules\n{report}{case_text(case)}") == brief_of(case_text(case))


@pytest.mark.parametrize("margin", ["[0] ", "12:00:01 ", " "])
def test_the_line_after_a_report_is_the_jobs(margin):
    report = trace("analyze", "-", stdin=NO_SLOTS.encode()).stdout.decode()
    assert brief_of(report + margin + REFUSED_LOGIN) == brief_of(REFUSED_LOGIN)


def test_omitted_output_leaves_nothing_of_a_recognised_line():
    line = b"ssh: connect to host node2 port 22: No route to host patient Okonkwo"
    done = trace("analyze", "--omit", "output", "--format", "json", "-", stdin=line)
    assert b"Okonkwo" not in done.stdout and json.loads(done.stdout)["verdict"]["cause"] == "node-unresponsive"


@pytest.mark.parametrize("start", ['{"job": 4711, "format": "v2"}\n', '[1, 2]\n', '{"a": 1}\n{"b": 2}\n',
                                   "\0" * 100, "\0" * 100_000, "starting\n" + "\0" * 3000],
                         ids=["object", "list", "lines", "NULs", "many NULs", "later NULs"])
def test_a_log_may_start_with_json_or_with_a_hole(start):
    assert brief_of(start + NO_SLOTS) == brief_of(start + NO_SLOTS + '{"done": true}\n') == brief_of(NO_SLOTS)


@pytest.mark.parametrize("count, named", [(5000, 5000), (20_003, 20_000)])
def test_failing_hosts_are_all_named_or_the_cut_is_stated(count, named):
    capture = analyze("".join(REFUSED_LOGIN.replace("7", str(number)) for number in range(count)))
    assert len(capture["verdict"]["hosts"]) == named
    assert [gap["message"].split(",")[0] for gap in capture["gaps"]] == ["3 messages are left out"][:count - named]


def test_runs_past_the_limit_are_a_gap():
    gaps = analyze("$ mpirun ./a\nhello from rank 0 of 2\n" * 202)["gaps"]
    assert [gap["kind"] for gap in gaps] == ["truncated"]
