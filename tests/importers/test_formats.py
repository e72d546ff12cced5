"""The kinds of text that `analyze` reads, beyond the whole reports in cases/."""

import json
import lzma

import pytest

from .reading import analyze, brief_of, case_text, trace

INIT_FAILS = "Abort(1615247) on node 0 (rank 0 in comm 0): Fatal error in PMPI_Init: Other MPI error, error stack:\n"
OMPI_FAILS = "*** An error occurred in MPI_Init\n*** on a NULL communicator\n"
GREETINGS = "Hello from rank 0 of 2\nHello from rank 1 of 2\n"
IN_BARRIER = ("#0  0x7f01 in read () from /lib64/libc.so.6\n#1  0x7f02 in PMI_Barrier () from /opt/libmpi.so.12\n"
              "#2  0x7f03 in PMPI_Init () from /opt/libmpi.so.12\n#3  0x4004 in main () at a.c:5\n")
ASLEEP = "#0  0x7f01 in sleep () from /lib64/libc.so.6\n#1  0x4004 in main () at a.c:4\n"


def hydra(host, fd, *requests, proxy=0):
    """Hydra 3's log of one rank's requests, each "REQUEST -> REPLY" or left unanswered."""
    lines = []
    for request in requests:
        question, _, reply = request.partition(" -> ")
        command, _, fields = question.partition(" ")
        lines.append(f"[proxy:0:{proxy}@{host}] got pmi command (from {fd}): {command}\n{fields}\n")
        lines.append(f"[proxy:0:{proxy}@{host}] PMI response: cmd={reply}\n" if reply else "")
    return "".join(lines)


def greets(mapping):
    return ("init pmi_version=1 -> response_to_init pmi_version=1 rc=0",
            f"get kvsname=kvs_1_0 key=PMI_process_mapping -> get_result rc=0 value=(vector,{mapping})")


@pytest.mark.parametrize("text, verdict", [
    ("ssh: Could not resolve hostname n7: Name or service not known\n", "failed launch name-resolution"),
    ("ssh: connect to host n7 port 22: No route to host\n", "failed launch node-unresponsive n7"),
    ('HYDU_sock_connect (sock.c:1): unable to get host address for head (4)\n[proxy:0:0@n1] main (pmip.c:2): unable to '
     'connect to server head at port 4 (check for firewalls!)\n', "failed proxy-callback name-resolution n1"),
    ("[proxy:0@n1] HYDU_create_process (launch.c:7): execvp error on file ./a (No such file or directory)\n",
     "failed exec exec-failed n1"),
    ("PRTE has lost communication with a remote daemon.\n\n  HNP daemon   : [prterun-n1-5@0,0] on node n1\n"
     "  Remote daemon: [prterun-n1-5@0,1] on node n2\n", "unknown"),
    ("[n1:00987] OPAL ERROR: Unreachable in file ext3x_client.c at line 112\n" + OMPI_FAILS,
     "failed pmi-init pmi-mismatch"),
    (OMPI_FAILS + "It looks like MPI_INIT failed for some reason.\n\n  ompi_mpi_init: ompi_rte_init failed\n"
     '  --> Returned "Error" (-1) instead of "Success" (0)\n', "failed pmi-init undetermined"),
    # A singleton's abort has no server to go to, which is no sign of a mismatch.
    (INIT_FAILS + "MPID_Init(15)....:\nMPIDI_OFI_mpi_init_hook(14):\n[unset]: write_line error; fd=-1 buf=:cmd=abort\n",
     "failed fabric-init provider-unusable"),
    ("[17.05] [n1:40:0] ib_iface.c:1 UCX  ERROR ibv_create_cq(cqe=4096) failed: Cannot allocate memory\n"
     "[n1:40] pml_ucx.c:3  Error: Failed to create UCP worker\n", "stalled fabric-init memlock-limit n1"),
    ("[n1][[4,1],1][btl_tcp_component.c:934:listen] socket() failed: Too many open files (24)\n" + OMPI_FAILS,
     "failed pmi-init fd-limit n1"),
    ("slurmstepd-n2: error:  mpi/pmix_v4: pmixp_dconn_connect: n2 [1]: pmixp_dconn.h:245: Cannot establish direct "
     "connection to n1 (0)\n", "failed connect firewall n1 n2"),
    ("srun: Job 7 step creation temporarily disabled, retrying\n", "stalled allocation step-blocked"),
    ("srun: Job 7 step creation temporarily disabled, retrying\nsrun: Step created for job 7\n", "unknown"),
    ("Hello from rank 0 of 1\n" * 4, "failed pmi-init pmi-mismatch"),
    ("Hello from thread 0 of 1\n" * 4, "unknown"),
    ("No protocol specified\nWARNING: There was an error initializing an OpenFabrics device.\n", "unknown"),
    ("[n1:40] pml_ucx.c:3  Error: Failed to create UCP worker\n" + GREETINGS, "started running"),
    ("mpirun noticed that process rank 1 with PID 7 on node n1 exited on signal 11 (Segmentation fault).\n", "unknown"),
])
def test_messages(text, verdict):
    assert brief_of(text) == verdict


@pytest.mark.parametrize("text, verdict", [
    (IN_BARRIER, "stalled barrier undetermined"),
    (ASLEEP, "unknown before-init"),
    (IN_BARRIER + ASLEEP, "stalled before-init rank-not-in-init"),
    (f"STACK TRACE FOR PROC [[9,1],0] (n1, PID 5)\n{IN_BARRIER}STACK TRACE FOR PROC [[9,1],1] (n2, PID 6)\n{ASLEEP}",
     "stalled before-init rank-not-in-init 1 n2"),
    ("PID 5 - process\nTID 5:\n#0  0x7f01 ibv_open_device - /lib/libibverbs.so.1\n#1  0x7f02 PMPI_Init - libmpi.so\n",
     "stalled fabric-init undetermined"),
    ("[n1:7] Signal: Segmentation fault (11)\n[n1:7] [ 0] /l/libpmix.so.2(PMIx_Init+0x1)[0x7f]\n"
     "[n1:7] [ 1] /l/libmpi.so.40(MPI_Init+0x2)[0x7e]\n", "failed pmi-init undetermined n1"),
    ('connect(7, {sa_family=AF_UNIX, sun_path="/tmp/nvidia-mps/control"}, 26) = 0\nrecvmsg(7, ',
     "stalled hardware-discovery gpu-init"),
    ('connect(7, {sa_family=AF_INET, sin_port=htons(6000), sin_addr=inet_addr("127.0.0.1")}, 16) = -1 ECONNREFUSED\n'
     "close(7) = 0\nread(7, ", "unknown"),
])
def test_stacks_and_system_calls(text, verdict):
    assert brief_of(text) == verdict


def test_a_key_tells_which_of_two_descriptors_is_missing():
    log = hydra("n1", 6, *greets("(0,1,2)"), "put key=P1-businesscard value=x -> put_result rc=0", "barrier_in")
    assert brief_of(log) == "stalled before-init rank-not-in-init 0 n1"


def test_only_the_host_is_blamed_where_nothing_tells_the_rank():
    assert brief_of(hydra("n1", 6, *greets("(0,1,2)"), "barrier_in")) == "stalled before-init rank-not-in-init n1"


def test_text_goes_to_the_prefix_that_still_owes_it():
    log = hydra("n1", 4, *greets("(0,2,1)")) + hydra("n2", 4, *greets("(0,2,1)"), proxy=1)
    log += ("[proxy:0:0@n1] [proxy:0:1@n2] got pmi command (from 4): barrier_in\n\n"
            "got pmi command (from 4): get\nkey=a\n")
    unanswered = {(event["rank"], event["command"]) for event in analyze(log)["timeline"] if not event["answered"]}
    assert unanswered == {(0, "get"), (1, "barrier_in")}


N1, N2 = "[proxy:0:0@n1] ", "[proxy:0:1@n2] "
ENTERS = "got pmi command (from 4): barrier_in\n\n"
PUT_RESULT = "PMI response: cmd=put_result rc=0\n"


def puts(key, fd=4):
    return f"got pmi command (from {fd}): put\nkey={key} value=x\n"


# What n1 and n2 write at one moment, what came before and what follows.
TANGLES = {
    "the reply tells": ("", puts("a"), ENTERS, N1 + PUT_RESULT),
    "the key tells": (N1 + puts("bc-0") + N1 + PUT_RESULT + N2 + puts("bc-2") + N2 + PUT_RESULT,
                      puts("P0-businesscard"), ENTERS, ""),
    "the descriptor tells": ("", puts("a", fd=5), ENTERS, ""),
    "an open request tells": (N1 + puts("a"), PUT_RESULT, ENTERS, ""),
    "a rank in a barrier tells": (N1 + ENTERS, puts("a", fd=5), ENTERS, ""),
}


@pytest.mark.parametrize("tangle", TANGLES)
@pytest.mark.parametrize("prefixes", [N1 + N2, N2 + N1])
@pytest.mark.parametrize("order", [1, -1])
def test_two_proxies_that_write_at_once_read_as_if_they_took_turns(tangle, prefixes, order):
    before, of_n1, of_n2, after = TANGLES[tangle]
    start = "".join(hydra(host, fd, *greets("(0,2,2)"), proxy=proxy)
                    for host, fd, proxy in (("n1", 4, 0), ("n1", 5, 0), ("n2", 4, 1))) + before

    def requests(middle):
        return sorted((event["rank"], event["command"], event.get("key") or "", event["answered"])
                      for event in analyze(start + middle + after)["timeline"])

    assert requests(prefixes + "".join([of_n1, of_n2][::order])) == requests(N1 + of_n1 + N2 + of_n2)


PROSE = "\n -----\n Topology parameters\n"


@pytest.mark.parametrize("at_once, in_turn", [
    (N1 + N2 + PROSE + PROSE, ""),
    (N2 + N1 + PROSE + PROSE, ""),
    (N1 + N2 + PROSE + puts("a", fd=5) + N1 + PUT_RESULT, N1 + puts("a", fd=5) + N1 + PUT_RESULT),
    (N1 + "[0] " + puts("a", fd=5) + N1 + PUT_RESULT, N1 + puts("a", fd=5) + N1 + PUT_RESULT),
    (N1 + N2 + puts("a", fd=5) + PROSE + N1 + PUT_RESULT, N1 + puts("a", fd=5) + N1 + PUT_RESULT),
])
@pytest.mark.parametrize("order", [1, -1])
def test_prose_among_two_prefixes_shifts_no_later_request(at_once, in_turn, order):
    start = hydra("n1", 5, *greets("(0,2,2)"))
    rest = "".join([hydra("n1", 4, *greets("(0,2,2)"), "barrier_in"),
                    hydra("n2", 4, *greets("(0,2,2)"), "barrier_in", proxy=1)][::order]) + N1 + puts("b", fd=5)

    def requests(middle):
        return sorted((event["host"], event["command"], event.get("key") or "", event["answered"])
                      for event in analyze(start + middle + rest)["timeline"])

    assert requests(at_once) == requests(in_turn)


def test_a_get_that_the_launcher_answers_has_its_status():
    log = hydra("n1", 6, *greets("(0,1,1)"), "get kvsname=kvs_1_0 key=card") + (
        "[proxy:0:0@n1] forwarding command (cmd=get kvsname=kvs_1_0 key=card) upstream\n"
        "[mpiexec@n1] [pgid: 0] got PMI command: cmd=get kvsname=kvs_1_0 key=card\n"
        "[mpiexec@n1] PMI response to fd 6 pid 6: cmd=get_result rc=-1 msg=key_card_not_found value=unknown\n"
        "[proxy:0:0@n1] we don't understand the response get_result; forwarding downstream\n")
    assert brief_of(log) == "failed key-exchange key-never-put 0 n1"


def test_reads_pmi2():
    log = ("[proxy:0:0@n1] got pmi command (from 6): fullinit\npmirank=3 threaded=FALSE\n"
           "[proxy:0:0@n1] PMI response: 44    cmd=fullinit-response;rank=3;size=4;rc=0;\n"
           "[proxy:0:0@n1] got pmi command (from 6): kvs-fence\n")
    events = [(e["protocol"], e["rank"], e["operation"], e["answered"]) for e in analyze(log)["timeline"]]
    assert events == [("pmi2", 3, "init", True), ("pmi2", 3, "barrier", False)]


@pytest.mark.parametrize("prefix", ["", "0.129s: flux-shell[0]: TRACE: pmi-simple: "])
def test_reads_flux(prefix):
    lines = ("C: cmd=init pmi_version=1", "S: cmd=response_to_init rc=0", "C: cmd=barrier_in")
    log = "$ flux run -n3 ./a\n" + "".join(f"{prefix}{rank}: {line}\n" for rank in (0, 2) for line in lines)
    assert brief_of(log) == "stalled before-init rank-not-in-init 1"


def test_a_proxy_that_was_sent_for_and_never_speaks():
    log = "[mpiexec@head] Launch arguments: /usr/bin/ssh -q -x n2 /i/hydra_bstrap_proxy --pgid 0 --proxy-id 0\n"
    assert brief_of(log) == "stalled launch undetermined n2"


@pytest.mark.parametrize("name, file", [("hydra-same-host-id", "good-run.txt"), ("healthy-hydra-verbose", "input.txt")])
def test_a_log_that_only_stops_has_not_started(name, file):
    text = case_text(name, file)
    for end in range(200, text.index("finalize"), len(text) // 12):
        assert analyze(text[:end])["verdict"]["state"] in ("stalled", "unknown"), end


@pytest.mark.parametrize("order", [1, -1])
def test_a_good_run_beside_the_bad_one_is_evidence(order):
    runs = [case_text("hydra-same-host-id", "good-run.txt"), case_text("hydra-same-host-id")][::order]
    assert brief_of("And another run:\n".join(runs)) == brief_of(case_text("hydra-same-host-id"))
    evidence = analyze("And another run:\n".join(runs))["verdict"]["findings"][0]["evidence"]
    assert any("equal on all hosts in the bad run" in line for line in evidence)


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_that_greets_does_not_excuse_one_that_fails(order):
    text = "".join([GREETINGS, case_text("impi-no-provider")][::order])
    assert brief_of(text) == "failed fabric-init provider-unusable"


def test_unrelated_failures_each_get_a_finding():
    text = "".join(map(case_text, ["hydra-callback-no-route", "orted-not-found", "ompi-not-enough-slots"]))
    causes = {finding["cause"] for finding in analyze(text)["verdict"]["findings"]}
    assert causes == {"firewall", "daemon-not-found", "no-slots"}


def test_reads_host_facts():
    host, = analyze("user@n1:~$ ibstat\nCA 'mlx5_0'\n\tCA type: MT4119\n\tPort 1:\n\t\tState: Down\n\t\tBase lid: 0\n"
                    "user@n1:~$ lscpu\nArchitecture: x86_64\nCPU(s): 64\nSocket(s): 2\n")["hosts"]
    assert (host["name"], host["hcas"][0]["name"], host["hcas"][0]["ports"][0]["state"]) == ("n1", "mlx5_0", "DOWN")
    assert (host["cpu"]["hardware_threads"], host["cpu"]["packages"]) == (64, 2)


def test_keeps_no_secret():
    log = ("$ mpiexec -genv API_TOKEN=hunter2 -n 2 ./a --password hunter2\n"
           "Arguments being passed to proxy 0:\n--hostname n1 --global-inherited-env 1 'AWS_KEY=hunter2' --exec\n"
           + hydra("n1", 6, *greets("(0,1,2)"), "put key=cookie value=hunter2 -> put_result rc=0") +
           "[0] MPI startup(): I_MPI_AUTH=hunter2\nMY_SECRET=hunter2 bash: orted: command not found\n"
           "#0  0x7f01 in login (word=0x4 \"hunter2\") at a.c:3\n#1  0x7f02 in main () at a.c:9\n")
    capture = analyze(log)
    assert capture["verdict"]["cause"] == "daemon-not-found"
    assert "hunter2" not in json.dumps(capture)


def test_unknown_text_names_the_flags_of_each_mpi():
    done = trace("analyze", "-", stdin=b"My job hangs.\nWhat can I do?\n")
    report = " ".join(done.stdout.decode().split())
    assert done.returncode == 3
    for part in ("-verbose", "I_MPI_HYDRA_DEBUG", "plm_base_verbose", "0 of 2 lines"):
        assert part in report


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_reads_what_editors_save(encoding):
    text = case_text("hydra-callback-name")
    assert brief_of((text + "Grüße\n").encode(encoding)) == brief_of(text)


def test_refuses_binary_and_oversized_files_by_name(tmp_path):
    (tmp_path / "job.xz").write_bytes(lzma.compress(case_text("hydra-same-host-id").encode()))
    with open(tmp_path / "huge.log", "w") as huge:
        huge.write("text\n" * 1000)
        huge.truncate(2 << 30)
    for name, reason in (("job.xz", "binary"), ("huge.log", "limit")):
        done = trace("analyze", tmp_path / name)
        assert done.returncode == 2
        assert name in done.stderr.decode() and reason in done.stderr.decode()


@pytest.mark.parametrize("writer", [0, 1])
def test_a_text_after_two_prefixes_belongs_to_the_proxy_that_speaks_next(writer):
    prefix = ["[proxy:0:0@n0] ", "[proxy:0:1@n1] "]
    log = (f"{prefix[0]}{prefix[1]}pmi cmd from fd 4: cmd=get kvsname=kvs_1_0 key=first\n"
           f"{prefix[writer]}PMI response: cmd=get_result rc=0 msg=success value=1\n"
           f"{prefix[writer]}pmi cmd from fd 4: cmd=get kvsname=kvs_1_0 key=second\n"
           f"{prefix[writer]}PMI response: cmd=get_result rc=0 msg=success value=2\n")
    gets = [(event["host"], event["key"], event["answered"]) for event in analyze(log)["timeline"] if event["key"]]
    assert gets == [(f"n{writer}", "first", True), (f"n{writer}", "second", True)]


def test_a_logs_host_lists_have_one_allowance():
    line = ("slurmstepd: error: mpi/pmix: pmixp_coll_ring_log: n1 [0]: pmixp_coll_ring.c:786: "
            "wait contrib: {}x[1-70000]\n")
    capture = analyze("".join(line.format(f"h{number}") for number in range(200)))
    assert sum(len(message["peers"]) for message in capture["messages"]) == 140000
