"""A log gets no more confidence than its words prove, a warning accuses nobody, and earlier errors are quoted."""

import json

import pytest

from .reading import analyze, brief_of

INIT_FAILS = "*** An error occurred in MPI_Init\n"
NO_SLOTS = "There are not enough slots available in the system\n"


@pytest.mark.parametrize("text, cause, confidence", [
    (NO_SLOTS, "no-slots", "high"),
    ("mpirun has detected an attempt to run as root.\n", "run-as-root", "high"),
    ("[mpiexec@elm1] match_arg (args.c:7): unrecognized argument widget\n", "bad-launch-option", "high"),
    ("[mpiexec@elm1] match_arg (args.c:7): unrecognized argument pmi_args\n", "pmi-mismatch", "medium"),
    ("srun: error: Only allocated 2 nodes asked for 3\n", "no-slots", "medium"),
    ("0.5s: job.exception type=alloc severity=0 unsatisfiable request\n", "allocation-refused", "medium"),
    ("ssh: Could not resolve hostname elm4: Name or service not known\n", "name-resolution", "medium"),
    ("bash: orted: command not found\n", "daemon-not-found", "medium"),
    ("Error: hostname format not recognized, elm not added to nodelist.\n", "bad-host-list", "medium"),
    ("mpiexec_mpt error: -widget option not supported.\n", "bad-launch-option", "medium"),
    ("MPT ERROR: PMI_Init\n", "pmi-mismatch", "medium"),
    ("Jobs larger than 8 nodes are limited to 2 hours.\n", "allocation-refused", "medium"),
])
def test_confidence_is_high_only_if_the_words_exclude_other_causes(text, cause, confidence):
    verdict = analyze(text)["verdict"]
    assert (verdict["cause"], verdict["confidence"]) == (cause, confidence)


@pytest.mark.parametrize("warning, cause", [
    ("[elm3:77] pml_ucx.c:9  Error: Failed to create UCP worker", "provider-unusable"),
    ("[17.5] [elm3:77:0] w.c:4 UCX  ERROR uct_iface_open(ud_verbs/irdma0:1) failed: Input/output error",
     "provider-unusable"),
    ("elm3:rank0: PSM3 can't open nic unit: 1 (err=7)", "provider-unusable"),
    ("Failed to modify UD QP to RTR on irdma0: Invalid argument", "provider-unusable"),
    ("Failed to create a completion queue (CQ):", "memlock-limit"),
    ("A system call failed during shared memory initialization that should not have.", "shm-unusable"),
    ("Your session directory resides on a shared file system.", "tmpdir-unusable"),
])
def test_a_warning_counts_only_if_the_job_gave_up(warning, cause):
    alone = analyze(warning + "\n")["verdict"]
    assert alone["state"] == "unknown" and warning[-20:] in json.dumps(alone["findings"])
    assert analyze(f"{warning}\n{INIT_FAILS}")["verdict"]["cause"] == cause


@pytest.mark.parametrize("earlier", [
    ["srun: error: find_it: getaddrinfo() failed: Name or service not known"],
    ["sitewrap: error: the widget is jammed", "sitewrap: error: the gadget is jammed too"],
    ["the widget list is unusable"],
])
def test_errors_above_the_deciding_line_are_quoted(earlier):
    text = "\n".join([*earlier, "srun: error: fwd: can't find address for host elm4, check slurm.conf\n", INIT_FAILS])
    findings = json.dumps(analyze(text)["verdict"]["findings"])
    assert all(line in findings for line in earlier)


def test_the_surest_message_still_gives_the_headline():
    text = ("srun: error: find_it: getaddrinfo() failed: Name or service not known\n"
            "srun: error: fwd: can't find address for host elm4, check slurm.conf\n" + INIT_FAILS)
    assert "elm4" in analyze(text)["verdict"]["summary"]


def test_a_refusal_of_nobody_known_is_quoted():
    text = "Guests are restricted to one node.\n"
    assert brief_of(text) == "unknown" and text.strip() in json.dumps(analyze(text)["verdict"])


def test_a_library_that_fails_to_load_for_lack_of_descriptors_is_not_missing():
    text = "dlopen error: /opt/mpi/lib/zlib.so: cannot open shared object file: Too many open files\n" + INIT_FAILS
    verdict = analyze(text)["verdict"]
    assert [finding["cause"] for finding in verdict["findings"] if finding["cause"]] == ["fd-limit"]


def test_a_launchers_list_of_possible_reasons_names_no_cause():
    text = """[mpiexec@elm1] Error: Unable to run bstrap_proxy on elm2 (pid 36, exit code 768)
[mpiexec@elm1] Possible reasons:
[mpiexec@elm1] 1. Host is unavailable. Please check that all hosts are available.
[mpiexec@elm1] 2. Cannot launch hydra_bstrap_proxy or it crashed on one of the hosts.
[mpiexec@elm1] 3. Firewall refused connection.
[mpiexec@elm1] 4. Ssh bootstrap cannot launch processes on remote host.
"""
    verdict = analyze(text)["verdict"]
    assert (verdict["cause"], verdict["hosts"]) == ("undetermined", ["elm2"])
