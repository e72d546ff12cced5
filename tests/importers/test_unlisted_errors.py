"""An error that no row lists is read by its parts, and at the least it is quoted."""

import json

import pytest

from .reading import analyze, brief_of

INIT_FAILS = "*** An error occurred in MPI_Init\n*** on a NULL communicator\n"
SEND_FAILS = "[elm3:77] *** An error occurred in MPI_Send\n"


def said(text):
    return json.dumps(analyze(text)["verdict"])


@pytest.mark.parametrize("text, brief", [
    ("[proxy:0:1@elm3] open_port (net.c:12): bind: Address already in use\n" + INIT_FAILS,
     "failed pmi-init port-in-use elm3"),
    ("[17.5] [elm3:77:0] dm.c:4 UCX  ERROR ibv_alloc_dm(len=2048) failed: Cannot allocate memory\n" + INIT_FAILS,
     "failed fabric-init memlock-limit elm3"),
    ("[mpiexec@elm1] HYDT_bscd_pbs_launch_procs (new.c:9): the moon is in the wrong phase, error 5\n",
     "failed launch undetermined elm1"),
    ("[elm1:40] [[9,0],0] ORTE_ERROR_LOG: Silly in file base/ras_base_node.c at line 5\n",
     "failed allocation undetermined"),
    ("ssh: connect to host <my worker> port 22: Connection refused\nORTE was unable to reliably start one or more "
     "daemons.\n", "failed launch no-sshd"),
    ("[mpiexec@elm1] HYDT_bscd_pbs_wait_for_completion (pbs_wait.c:9): tm_poll(obit_event) failed with TM error 1\n",
     "unknown"),
])
def test_speaker_call_and_reason_give_phase_host_and_cause(text, brief):
    assert brief_of(text) == brief


@pytest.mark.parametrize("line", [
    "srun: error: the flux capacitor is empty",
    "RuntimeError: the mesh has a hole",
    "ERROR: licence server is busy",
    "read_mesh: Stale file handle",
    "[elm3:77:0] dm.c:4 UCX  ERROR ibv_alloc_dm(len=2048) failed: Cannot allocate memory",
])
def test_an_error_that_may_come_at_any_time_is_quoted_and_not_blamed(line):
    verdict = analyze(f"step 1\n{line}\nERROR: giving up\n")["verdict"]
    assert (verdict["state"], verdict["cause"]) == ("unknown", None)
    assert " ".join(line.split()) in verdict["summary"]


def test_a_heading_is_quoted_with_its_next_line():
    assert "the mesh has a hole" in analyze("SOLVER FATAL ERROR:\nthe mesh has a hole\n")["verdict"]["summary"]


def test_a_killed_rank_is_quoted_if_there_is_nothing_else():
    assert "EXIT CODE: 9" in analyze("=   PID 77 RUNNING AT elm3\n=   EXIT CODE: 9\n")["verdict"]["summary"]


def test_the_first_error_is_quoted_where_mpi_init_fails_for_no_known_reason():
    assert "the widget is jammed" in said("[elm3:77] OPAL ERROR: the widget is jammed\n" + INIT_FAILS)


def test_of_an_error_stack_the_innermost_line_is_quoted():
    text = ("Fatal error in MPI_Init: Other MPI error, error stack:\nMPID_Init(12)...: channel initialization failed\n"
            "MPID_new_thing(7): the widget is jammed\n")
    assert "the widget is jammed" in said(text) and "channel initialization" not in said(text)


@pytest.mark.parametrize("text", [
    "I get this error:\n\nIt says Permission denied and then fails. I cannot tell why.\n",
    "iteration 4, error: 1.5e-06\n",
])
def test_prose_and_results_are_no_errors(text):
    assert analyze(text).get("messages", []) == []


def test_an_error_in_a_later_call_shows_that_start_up_was_over():
    complaint = "[elm3:77] pml_ucx.c:3  Error: Failed to create UCP worker\n"
    assert brief_of(complaint + INIT_FAILS) == "failed fabric-init provider-unusable elm3"
    assert brief_of(complaint + SEND_FAILS) == "unknown"


def test_the_first_fatal_error_explains_those_that_follow():
    silent = "ssh: connect to host elm4 port 22: No route to host\n"
    assert brief_of(silent + "There are not enough slots available\n") == "failed launch node-unresponsive elm4"


def test_a_secret_in_an_unlisted_error_is_not_kept():
    assert "hunter2" not in json.dumps(analyze("ERROR: cannot fetch https://ada:hunter2@example.org/mesh\n"))


@pytest.mark.parametrize("line, family, has, lacks", [
    ("ORTE was unable to reliably start one or more daemons.", "open-mpi", "--mca orte_keep", "prtemca"),
    ("PRTE has lost communication with a remote daemon.", "open-mpi", "--prtemca", "orte_keep"),
    ("[elm3:77] pml_ucx.c:3  Error: odd", "open-mpi", "Open MPI 4: ", "mpiexec -iface"),
    ("[elm3:mpispawn_0][report_error] odd", "mvapich", "/etc/hosts", "mpiexec -iface"),
    ("srun: Job step aborted: Waiting up to 32 seconds", "unknown", "/etc/hosts", "mca"),
])
def test_advice_fits_the_mpi_that_any_line_shows(line, family, has, lacks):
    capture = analyze(f"ssh: Could not resolve hostname elm4: Name or service not known\n{line}\n")
    advice = " ".join(capture["verdict"]["findings"][0]["help"])
    assert (capture["job"]["mpi_family"], has in advice, lacks in advice) == (family, True, False)


def test_an_earlier_releases_capture_is_read_by_todays_rows():
    capture = analyze("ssh: connect to host elm4 port 22: Connection refused\n")
    capture["messages"] = [{"symptom": "host-silent", "text": capture["messages"][0]["text"], "world": 0,
                            "peers": ["elm4"], "reason": "Connection refused", "fatal": True}]
    assert brief_of(json.dumps(capture)) == "failed launch no-sshd elm4"


STACK = "Fatal error in MPI_Init: Other MPI error, error stack:\nMPID_Init(12)...: failed\n"


@pytest.mark.parametrize("text, cause, confidence", [
    (STACK + "MPIR_new_step(7): the verbs widget is jammed\n", "provider-unusable", "low"),
    (STACK + "create_endpoint(13): OFI EP enable failed (ofi_init.c:13:create_endpoint:No data available)\n",
     "provider-unusable", "high"),
    (STACK + "create_endpoint(13): OFI EP enable failed (ofi_init.c:13:create_endpoint:Address already in use)\n",
     "port-in-use", "high"),
    ("ssh: Could not resolve hostname elm4: Name or service not known\nThere are not enough slots available\n",
     "name-resolution", "medium"),
    ("MPIR_new_step(7): the verbs widget has failed\n" + SEND_FAILS, None, None),
])
def test_topic_reason_and_rivals_set_the_cause_and_its_confidence(text, cause, confidence):
    verdict = analyze(text)["verdict"]
    assert (verdict["cause"], verdict["confidence"]) == (cause, confidence)


def test_a_help_text_is_quoted_by_its_sentence_and_its_fields():
    text = ("mpirun was unable to launch the specified application as it could not access\nor execute a file. There\n"
            "may be many reasons.\n\n  Working dir: /scratch/ada\n  Node: elm3\n\nPlease try again.\n")
    quoted = said(text)
    assert "or execute a file" in quoted and "Working dir: /scratch/ada Node: elm3" in quoted
    assert "many reasons" not in quoted and "try again" not in quoted


def test_a_weak_word_counts_on_a_line_that_a_program_wrote():
    assert "mesh_reader: the request timed out" in analyze("mesh_reader: the request timed out\n")["verdict"]["summary"]


@pytest.mark.parametrize("line", [
    "[3] widget layer: queue depth too small",
    "the licence has not arrived",
    "ci> elm3 # WARNING: the widget is about to jam",
])
def test_a_complaint_in_any_words_is_quoted_and_not_blamed(line):
    text = f"step 1\n{line}\n"
    assert brief_of(text) == "unknown"
    assert line.removeprefix("[3] ") in said(text)
    assert line.removeprefix("[3] ") in said(text + INIT_FAILS)


@pytest.mark.parametrize("text", [
    "12 passed, 0 failed\nfinished with no errors\n",
    "the cache is not warm\nHello from rank 0 of 2\nHello from rank 1 of 2\n",
    "the cache is not warm\nThere are not enough slots available\n",
])
def test_no_complaint_is_quoted_of_good_news_or_beside_a_start_or_a_reason(text):
    assert not any(words in said(text) for words in ("not warm", "0 failed", "no errors"))


def test_a_secret_in_a_complaint_is_not_kept():
    assert "hunter2" not in json.dumps(analyze("still waiting for https://ada:hunter2@example.org/mesh\n"))


def test_lines_that_fit_one_row_in_different_words_are_each_quoted():
    text = "".join(f"[elm3:77] PMIX ERROR: {what} in file gds_dstore.c at line 5\n" for what in ("ERROR", "NO-ROOM"))
    assert "NO-ROOM" in said(text)


def test_the_fields_of_a_help_text_are_quoted_with_its_first_line():
    text = "A requested component was not found, or\nwas unable to be opened.\n\nFramework: psec\nComponent: munge\n"
    assert "A requested component was not found, or was unable to be opened. Framework: psec" in said(text + INIT_FAILS)


def test_a_socket_path_that_is_too_long_is_no_port_in_use():
    text = ("[elm1:40] [[9,0],0] bind() failed on error Address already in use (48)\n"
            "This may be due to your system's restriction for Unix's socket's path-length.\n")
    assert brief_of(text) == "failed launch tmpdir-unusable"


def test_a_reason_that_was_wrapped_is_quoted_whole():
    assert "connect -2 Name or service not known" in said("widget (pair 7): connect -2 Name or service\nnot known\n")


def test_a_command_after_a_windows_prompt_starts_a_run():
    text = ("C:\\work>mpiexec -n 2 hello\nHello from rank 0 of 2\nHello from rank 1 of 2\n"
            "C:\\work>mpiexec -n 2 solver\n[mpiexec@elm1] widget.c (19): assert (widget != NULL) failed\n")
    assert brief_of(text) == "unknown" and "widget != NULL" in said(text)
